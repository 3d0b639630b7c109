"""How a question is put to a model, in runs, exports and training alike."""

from string import ascii_uppercase

from scenebench.records.question import Question, Task

_UNIT_NAMES = {"m": "metres", "cm": "centimetres"}


def question_text(task: Task) -> str:
    """The question, with its lettered options."""
    options = zip(ascii_uppercase, task.options, strict=False)
    return "\n".join([task.question, *(f"{letter}. {option}" for letter, option in options)])


def answer_form(task: Task) -> str:
    """What the answer should look like, to follow "Answer with"."""
    if task.kind == "number" and task.unit:
        return f"one number, in {_UNIT_NAMES.get(task.unit, task.unit)}"
    return {
        "yes_no": "yes or no",
        "choice": "the letter of one option",
        "number": "one number",
        "point": "the coordinates, as (x, y)",
        "text": "one or two sentences",
    }[task.kind]


def prompt(task: Task) -> str:
    return f"{question_text(task)}\nAnswer with {answer_form(task)}."


def answer_text(question: Question) -> str:
    """The key as a perfect reply."""
    answer = question.answer
    if isinstance(answer, str):
        return answer
    if not isinstance(answer, tuple):
        return f"{answer:.10g}"
    if question.kind == "point":
        return f"({', '.join(f'{part:.10g}' for part in answer)})"
    return str(answer[0])
