"""What a study's ratings show. An item, not a rating, is the unit of every test."""

import io
import warnings
from collections.abc import Mapping, Sequence
from statistics import fmean, median_low
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from scipy.stats import mannwhitneyu, spearmanr
from sklearn.metrics import cohen_kappa_score

from scenebench.evaluation.report.plots import STYLE
from scenebench.review.catalogue import ScoredRun
from scenebench.review.study_sample import SCALES, Study

POINTS = 5

FORMAT = "scenebench.study-results/1"
_SPOILED = {"wrong_answer": "accuracy", "wrong_scene": "relevance"}
_FEWEST_CONTROLS, _MOST_MISSED = 3, 1 / 3
_FEWEST_ALIKE = 5

_COLOURS = ("#c2500f", "#eaa56c", "#c9cdd3", "#7db4dc", "#1668a8")  # as in the page


def ordinal_alpha(units: Sequence[Sequence[int]]) -> float | None:
    """Return Krippendorff's ordinal alpha of each item's ratings, by however many raters.

    None if no item has two, or if all the ratings are the same.
    """
    paired = [np.bincount(unit, minlength=POINTS + 1)[1:] for unit in units if len(unit) > 1]
    if not paired:
        return None
    counts = np.array(paired)
    totals = counts.sum(axis=0)
    ranks = np.cumsum(totals) - totals / 2
    distances = np.subtract.outer(ranks, ranks) ** 2
    within = np.einsum("uc,ck,uk->u", counts, distances, counts) / (counts.sum(axis=1) - 1)
    expected = totals @ distances @ totals / (totals.sum() - 1)
    return float(1 - within.sum() / expected) if expected else None


def judge_agreement(marks: Sequence[int], ratings: Sequence[Sequence[int]]) -> dict[str, Any]:
    """Compare a judge's mark for each answer with people's ratings of it."""
    means, medians = list(map(fmean, ratings)), np.array(list(map(median_low, ratings)))
    with warnings.catch_warnings(action="ignore"):  # where one side never varies
        kappa = cohen_kappa_score(marks, medians, labels=range(1, POINTS + 1), weights="quadratic")
        rho, p = spearmanr(marks, means)
    figures = {
        "spearman": rho,
        "spearman_p": p,
        "weighted_kappa": kappa,
        "exact": np.mean(medians == marks),
        "within_one": np.mean(abs(medians - marks) <= 1),
        "judge_mean": fmean(marks),
        "people_mean": fmean(means),
    }
    return {name: float(value) if np.isfinite(value) else None for name, value in figures.items()}


def results(study: Study, run: ScoredRun | None, *, attentive_only: bool) -> dict[str, Any]:
    raters = [_rater(study, name, given) for name, given in study.ratings.items()]
    counted = [
        study.ratings[rater["name"]]
        for rater in raters
        if not (attentive_only and (rater["misses_controls"] or rater["never_varies"]))
    ]
    ratings = {
        scale: [[own[n][scale] for own in counted if n in own] for n in range(len(study.items))]
        for scale in SCALES
    }
    return {
        "format": FORMAT,
        "simulated": any(name.casefold().startswith("simulated") for name in study.ratings),
        "items": len(study.items),
        "scenes": len({item.scene for item in study.items}),
        "raters": raters,
        "scales": {scale: _scale(study, ratings[scale]) for scale in SCALES},
        "judge": _judge(study, run, ratings["accuracy"]) if run else None,
    }


def _rater(study: Study, name: str, given: Mapping[int, Mapping[str, int]]) -> dict[str, Any]:
    """Sum up one rater. They miss a control by giving 4 or 5 on the scale that it spoils."""
    controls = [own[_SPOILED[kind]] for n, own in given.items() if (kind := study.items[n].control)]
    missed = sum(rating >= 4 for rating in controls)
    misses = len(controls) >= _FEWEST_CONTROLS and missed > _MOST_MISSED * len(controls)
    counts = {"rated": len(given), "controls": len(controls), "missed": missed}
    answers = {tuple(own.values()) for own in given.values()}
    never_varies = len(given) >= _FEWEST_ALIKE and len(answers) == 1
    return {"name": name, **counts, "misses_controls": misses, "never_varies": never_varies}


def _scale(study: Study, ratings: Sequence[Sequence[int]]) -> dict[str, Any]:
    def rated(*controls: str | None) -> list[Sequence[int]]:
        pairs = zip(study.items, ratings, strict=True)
        return [given for item, given in pairs if given and item.control in controls]

    clean, kinds = rated(None), {kind: rated(kind) for kind in _SPOILED}
    groups = {"perturbed": rated(*_SPOILED)} | (kinds if all(kinds.values()) else {})
    return {
        "groups": {"clean": _group(clean, ())} | {n: _group(g, clean) for n, g in groups.items()},
        "alpha": ordinal_alpha(ratings),
        "alpha_clean": ordinal_alpha(clean),  # controls are easy to agree on
    }


def _group(items: Sequence[Sequence[int]], clean: Sequence[Sequence[int]]) -> dict[str, Any]:
    means = list(map(fmean, items))
    every = np.array([rating for given in items for rating in given], int)
    group = {
        "items": len(items),
        "counts": np.bincount(every, minlength=POINTS + 1)[1:].tolist(),
        "mean": fmean(means) if means else None,
    }
    if not (items and clean):
        return group
    u, p = mannwhitneyu(list(map(fmean, clean)), means)
    superiority = float(u) / (len(clean) * len(items))
    return group | {"p": 1.0 if np.isnan(p) else float(p), "clean_rated_higher": superiority}


def _judge(study: Study, run: ScoredRun, ratings: Sequence[Sequence[int]]) -> dict[str, Any] | None:
    """Compare the judge with people, over the clean items whose answer it has marked."""
    marks, people = [], []
    for item, given in zip(study.items, ratings, strict=True):
        marked = run.marks.get(item.id, {})
        if given and not item.control and "judge" in marked and marked["parsed"] == item.answer:
            marks.append(marked["judge"])
            people.append(given)
    if len(marks) < 2:
        return None
    return {"model": run.judge, "answers": len(marks), **judge_agreement(marks, people)}


def plot_pdf(results: dict[str, Any]) -> bytes:
    with rc_context(STYLE):
        figure = Figure(figsize=(6.5, 2.4), layout="constrained")
        panels = figure.subplots(1, len(results["scales"]))
        for axes, (scale, found) in zip(panels, results["scales"].items(), strict=True):
            groups = found["groups"]
            counts = np.array([group["counts"] for group in groups.values()])
            shares = 100 * counts / counts.sum(axis=1, keepdims=True).clip(1)
            names = [_label(name, group) for name, group in groups.items()]
            for n, colour in enumerate(_COLOURS):
                left = shares[:, :n].sum(axis=1)
                axes.barh(names, shares[:, n], 0.7, left, color=colour, label=str(n + 1))
            title = scale.capitalize() + " (simulated ratings)" * results["simulated"]
            axes.set(title=title, xlim=(0, 100), xlabel="Share of ratings (%)")
            axes.invert_yaxis()
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", title="Rating")
        pdf = io.BytesIO()
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return pdf.getvalue()


def _label(name: str, group: dict[str, Any]) -> str:
    test = f", p = {group['p']:.1g}" if "p" in group else ""
    return f"{name.replace('_', ' ').capitalize()}\nn = {group['items']}{test}"
