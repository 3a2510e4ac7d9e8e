"""What the figures mean, and whether they can be trusted, in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tesela.assessment.intervals import FEWEST_UNITS
from tesela.assessment.results import Assessment, ClassScore
from tesela.errors import some
from tesela.report.findings import Findings
from tesela.report.wording import called

_FEW_SAMPLES = 30  # below this, a recall's 95 % interval can be wider than 0.35
_CONFUSIONS = 3


@dataclass(frozen=True)
class Check:
    state: Literal["good", "doubt", "bad"]
    title: str
    text: str


@dataclass(frozen=True)
class Confusion:
    truth: ClassScore
    mapped: ClassScore
    samples: int
    of_errors: float
    of_class: float


@dataclass(frozen=True)
class Verdict:
    against_baseline: str
    confusions: list[Confusion]
    checks: list[Check]
    notes: list[str]  # those that no check repeats

    @classmethod
    def of(cls, findings: Findings) -> "Verdict":
        found = findings.assessment
        notes = list(dict.fromkeys(found.notes))
        checks = [_independence(findings), *_design(found), *_sample_size(found)]
        said = tuple(f"{check.title}:" for check in checks)
        rest = [note for note in notes if not note.startswith(said)]
        return cls(_against_baseline(found), _confusions(found), checks, rest)


def _against_baseline(found: Assessment) -> str:
    interval = found.intervals.get("overall_accuracy")
    if found.overall_accuracy <= found.majority_baseline:
        return "By accuracy, this map does no better than that."
    if interval and interval[0] <= found.majority_baseline:
        return "That lies within this map's interval, so the gain may be chance."
    return ""


def _confusions(found: Assessment) -> list[Confusion]:
    shares = np.array(found.confusion_shares)
    wrong = shares * (1 - np.eye(len(shares)))
    largest = np.argsort(-wrong, axis=None, kind="stable")[:_CONFUSIONS]
    return [
        Confusion(
            found.classes[i],
            found.classes[j],
            found.confusion_counts[i][j],
            wrong[i, j] / wrong.sum(),
            wrong[i, j] / shares[i].sum(),
        )
        for i, j in zip(*np.unravel_index(largest, wrong.shape), strict=True)
        if wrong[i, j]
    ]


def _independence(findings: Findings) -> Check:
    found = findings.assessment
    if found.independent:
        text = "No reference sample lies on a training pixel. Those near one may still flatter."
        return Check("good", "Independent of training", text)
    if found.independent is None:
        cause = "The map" if findings.origin else "The map was made elsewhere and"
        text = "does not say where it was trained. If on these samples, the figures are too high."
        return Check("doubt", "Independence unknown", f"{cause} {text}")
    return _fault("Not independent", found)


def _design(found: Assessment) -> Iterator[Check]:
    if found.design:
        text = "The figures are estimates for the whole map, if the samples were drawn that way."
        yield Check("good", f"{found.design.capitalize()} random sample", text)
    else:
        yield Check(
            "doubt",
            "No sampling design",
            "The figures describe only these samples. They hold for the whole map only if the "
            "samples cover it, or were drawn from it at random.",
        )
    if found.sampling_bias is not None:
        yield _fault("Sampling bias", found)


def _fault(title: str, found: Assessment) -> Check:
    """In the words of the note that starts with this title."""
    note = next(note for note in found.notes if note.startswith(f"{title}: "))
    return Check("bad", title, note.removeprefix(f"{title}: "))


def _sample_size(found: Assessment) -> Iterator[Check]:
    if few := sorted((c.support, c.name) for c in found.classes if c.support < _FEW_SAMPLES):
        listed = some(f"{called(name)} has {support}" for support, name in few)
        text = f"With under {_FEW_SAMPLES} samples, a class's figures are rough: {listed}."
        yield Check("doubt", "Too few samples", text)
    if exact := [called(c.name) for c in found.classes if c.standard_errors.get("f1") == 0]:
        text = "The samples happen not to vary, which does not make these classes' figures exact"
        yield Check("doubt", "Intervals unknown for some classes", f"{text}: {some(exact)}.")
    if found.intervals.get("macro_f1"):
        return
    if found.design and found.standard_errors["macro_f1"] is None:
        text = "A stratum has under two samples, so the estimates may be far off."
        yield Check("bad", "Standard errors unknown", text)
    elif not found.design and found.units < FEWEST_UNITS:
        needs = f"Resampling needs {FEWEST_UNITS} separate {found.unit}"
        yield Check("bad", "Intervals unknown", f"{needs}, and there are {found.units}.")
    else:
        text = "The samples do not vary, which does not show that the score is exact."
        yield Check("doubt", "Intervals unknown", text)
