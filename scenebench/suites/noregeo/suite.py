"""NoReGeo's problems as questions, one for each format."""

import difflib
from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase

from scenebench.errors import SceneBenchError
from scenebench.progress import Progress, silent
from scenebench.records.question import Answer, Question
from scenebench.suites.noregeo.drawing import as_png, draw
from scenebench.suites.noregeo.plane import Problem
from scenebench.suites.noregeo.problems import TASKS, problems
from scenebench.suites.saving import suite_folder
from scenebench.suites.settings import NoReGeoSettings


def noregeo(
    out: Path | str,
    settings: NoReGeoSettings | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Question]:
    """Write `out/questions.jsonl` and its pictures."""
    out, settings = Path(out), settings or NoReGeoSettings()
    for unknown in (name for name in settings.tasks if name not in TASKS):
        likely = difflib.get_close_matches(unknown, TASKS) or TASKS
        raise SceneBenchError(f"{unknown!r} is not a task type. Use {', '.join(likely)}.")
    names = [name for name in TASKS if name in settings.tasks or not settings.tasks]
    advance = progress("Problems", len(names) * settings.problems)
    questions: list[Question] = []
    with suite_folder(out, questions, overwrite) as folder:
        for name in names:
            for number, problem in enumerate(problems(name, settings.problems, settings.seed)):
                for question in _questions(name, number, problem, settings, out):
                    questions.append(question)
                    if question.image:
                        picture = draw(problem, with_lines=question.family == "noregeo_full")
                        path = folder / question.image.relative_to(out)
                        path.parent.mkdir(parents=True, exist_ok=True)
                        path.write_bytes(as_png(picture))
                advance()
    return questions


def _questions(
    name: str, number: int, problem: Problem, settings: NoReGeoSettings, out: Path
) -> Iterator[Question]:
    task, scene = TASKS[name], f"{name}/{settings.seed}-{number:04}"
    named = zip(ascii_uppercase, problem.points, strict=False)
    listed = ", ".join(f"{letter}({int(p.real)}, {int(p.imag)})" for letter, p in named)
    key = problem.answer
    answer: Answer
    if isinstance(key, str):
        answer = ascii_uppercase[task.classes.index(key)]
    else:
        answer = (key.real, key.imag) if isinstance(key, complex) else round(key, 10)
    for form in dict.fromkeys(settings.formats):
        is_hidden = settings.hide_coordinates and form != "text"
        given = "The points are marked on the grid" if is_hidden else f"The points are {listed}"
        yield Question(
            id=f"{scene}/{form}",
            kind=task.kind,
            question=f"{given}. {problem.question}",
            answer=answer,
            options=task.classes,
            scene=scene,  # so that a problem's formats are split and resampled together
            dataset="noregeo",
            image=None if form == "text" else out / "images" / f"{scene}-{form}.png",
            family=f"noregeo_{form}",
            type=name,
            source="rule",
            extra={"protocol": "noregeo"},
        )
