"""Linear probes on a frozen vision encoder: can a task's answer be read off its features?"""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from string import ascii_uppercase

import numpy as np
from PIL import Image
from scipy.stats import binomtest
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from scenebench.core.errors import SceneBenchError, install_command
from scenebench.core.files import write_json
from scenebench.core.geometry import Bool, Float32, Int64, UInt8
from scenebench.core.outputs import holds_text, locks_out, staged_folder
from scenebench.core.questions import Question
from scenebench.core.results import Progress, silent
from scenebench.io.csv import write_csv_file
from scenebench.io.verdicts import reviewed_questions
from scenebench.models.interface import as_displayed
from scenebench.training.settings import ProbeSettings

FOLDS = 5
_INVERSE_PENALTIES = (0.001, 0.03, 1.0)

FORMAT = "scenebench.probe/1"
_BATCH = 16
_LEAST_OF_A_CLASS = 10
_THUMBNAIL = (32, 32)
_log = logging.getLogger(__name__)

EncodePictures = Callable[[UInt8], Float32]
"""Pictures, [B, H, W, 3], to features, [B, D]."""


def held_out(features: Float32, labels: Int64, groups: Sequence[str], seed: int) -> Bool:
    """Return whether each row, [N], is classed rightly by a probe that saw nothing of its group.

    Scaling and the penalty are chosen inside each training fold.
    """
    right, members = np.zeros(len(labels), bool), np.unique(groups, return_inverse=True)[1]
    folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed)
    for train, test in folds.split(features, labels, members):
        # With every component kept this is only a rotation, but it makes the fits far smaller.
        scaling = make_pipeline(StandardScaler(), PCA(svd_solver="full"))
        search = GridSearchCV(
            LogisticRegression(max_iter=1000), {"C": _INVERSE_PENALTIES}, cv=StratifiedGroupKFold(3)
        )
        with np.errstate(invalid="ignore"):  # features that never vary
            scaled = scaling.fit_transform(features[train].astype(np.float64))
        search.fit(scaled, labels[train], groups=members[train])
        right[test] = search.predict(scaling.transform(features[test])) == labels[test]
    return right


@dataclass(frozen=True)
class ProbeResult:
    """Accuracies over all of a task's pictures, each held out once."""

    family: str | None
    type: str | None
    pictures: int
    accuracy: float
    low: float  # of the 95% Wilson interval
    high: float
    shuffled: float  # the same probe on shuffled labels
    pixels: float  # the same probe on a grey thumbnail
    majority: float


@locks_out()
def train_probe(
    questions: Path | str,
    model: str,
    out: Path | str,
    settings: ProbeSettings | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[ProbeResult]:
    """One probe for each family and type of yes/no or choice questions that have a picture."""
    settings = settings or ProbeSettings()
    tasks = _tasks(reviewed_questions(Path(questions)))
    if not tasks:
        raise SceneBenchError(
            f"{questions}: has no type of yes/no or choice question with {_LEAST_OF_A_CLASS} "
            "pictures of each answer. Make some with scenebench suite noregeo."
        )
    try:
        from scenebench.models.checkpoints import Backbone, single_device
    except ImportError as error:
        raise SceneBenchError(
            f"{model}: needs {error.name}. Run: {install_command('local')}"
        ) from error
    encode = Backbone(model.removeprefix("hf/"), single_device(settings.device)).pooled
    advance = progress("Pictures", sum(map(len, tasks)))
    results = [_probe(task, encode, settings, advance) for task in tasks]
    rows = [asdict(result) for result in results]
    record = {"format": FORMAT, "model": model, "settings": asdict(settings), "folds": FOLDS}
    is_probe = holds_text(Path(out, "probe.json"), FORMAT)
    with staged_folder(Path(out), overwrite=overwrite, is_ours=lambda _: is_probe) as folder:
        write_csv_file(folder / "probe.csv", list(rows[0]), rows)
        write_json(folder / "probe.json", record | {"tasks": rows})
    return results


def _tasks(questions: Iterable[Question]) -> list[list[Question]]:
    tasks = defaultdict(list)
    for question in questions:
        if question.image and question.kind in ("choice", "yes_no"):
            tasks[question.family, question.type].append(question)
    usable = []
    for (family, name), task in tasks.items():
        classes = Counter(label for label, _ in {(_label(q), _group(q)) for q in task})
        if len(classes) > 1 and min(classes.values()) >= _LEAST_OF_A_CLASS:
            usable.append(task)
        else:
            _log.warning("%s %s is left out: an answer has too few pictures.", family, name)
    return usable


def _label(question: Question) -> str:
    """Return an option's text, since its letter may differ from one question to the next."""
    options = dict(zip(ascii_uppercase, question.options, strict=False))
    return options.get(str(question.answer), str(question.answer))


def _group(question: Question) -> str:
    return question.scene or str(question.image)


def _probe(
    task: Sequence[Question],
    encode: EncodePictures,
    settings: ProbeSettings,
    advance: Callable[[], None],
) -> ProbeResult:
    batches, thumbnails = [], []
    for start in range(0, len(task), _BATCH):
        pictures = [_picture(q, settings.image_side) for q in task[start : start + _BATCH]]
        batches.append(encode(np.array(pictures)))
        for picture in pictures:
            thumbnails.append(np.array(picture.convert("L").resize(_THUMBNAIL)).ravel())
            advance()
    features, groups = np.concatenate(batches), [*map(_group, task)]
    labels = np.unique([*map(_label, task)], return_inverse=True)[1]
    shuffled = np.random.default_rng(settings.seed).permutation(labels)
    trials = ((features, labels), (features, shuffled), (np.array(thumbnails, np.float32), labels))
    with threadpool_limits(1):  # the same sums in the same order, whatever the number of cores
        right, *controls = (held_out(x, y, groups, settings.seed) for x, y in trials)
    shares = (
        right.mean(),
        *binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson"),
        *(control.mean() for control in controls),
        np.bincount(labels).max() / len(labels),
    )
    return ProbeResult(task[0].family, task[0].type, len(task), *np.round(shares, 4).tolist())


def _picture(question: Question, side: int) -> Image.Image:
    try:
        with Image.open(str(question.image)) as picture:
            return as_displayed(picture).resize((side, side), Image.Resampling.BICUBIC)
    except (OSError, Image.DecompressionBombError) as error:
        raise SceneBenchError(
            f"{question.image}: is missing, damaged or not a picture. Write the suite again."
        ) from error
