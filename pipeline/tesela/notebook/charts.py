"""Charts of models and assessments. Whiskers are 95 % intervals, unless it says otherwise."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tesela.assessment.quantities import ValueAssessment
from tesela.assessment.results import Assessment
from tesela.model.model import Model
from tesela.notebook.frames import diagnosis_of, frame_of
from tesela.regressor import Regressor
from tesela.report.matrix import Matrix, featured
from tesela.report.wording import colour, short

MOST_SHOWN = 20  # classes, features or candidates
_ERRORS = {"rmse": "RMSE", "mae": "MAE", "bias": "Bias"}  # the figures in a quantity's own unit


def label(text: str) -> str:
    """Matplotlib would take what lies between two dollar signs for a formula."""
    return short(text).replace("$", r"\$")


def trained(model: Model, ax: Axes) -> None:
    """Each class's validated F1 or, if there is none, its samples."""
    frame = frame_of(model).assign(colour=[colour(c.colour) for c in model.legend.classes])
    if "samples" not in frame:  # it was imported, so this says what it lacks
        frame_of(model, "validation")
    frame = frame.nlargest(MOST_SHOWN, "samples").sort_values("code")
    if "spatial_f1" not in frame:
        return _bars(ax, frame.samples, "Samples", color=frame.colour)
    _bars(ax, frame.spatial_f1, "F1 on held-out ground", color=frame.colour)
    ax.set_xlim(0, 1.03)
    return _diamonds(ax, frame.optimistic_f1, "Split at random: optimistic")


def validated(model: Regressor, ax: Axes) -> None:
    frame = frame_of(model, "validation").rename(columns={"spatial": "value"})
    frame = _errors(ax, frame, f"Error in {label(model.legend.names[0])} on held-out ground")
    _diamonds(ax, frame.optimistic, "Split at random: optimistic")


def misfit(found: ValueAssessment, ax: Axes) -> None:
    _errors(ax, frame_of(found), f"Error in {label(found.quantity)}")


def _errors(ax: Axes, figures: pd.DataFrame, title: str) -> pd.DataFrame:
    """Gives the rows that it drew."""
    frame = figures.loc[list(_ERRORS)].rename(_ERRORS)
    reach = np.array([frame.value - frame.low, frame.high - frame.value]).clip(0)
    _bars(ax, frame.value, title, xerr=reach)
    return frame


def leaderboard(model: Model, ax: Axes) -> None:
    frame = frame_of(model, "leaderboard").head(MOST_SHOWN)
    frame = frame.set_index(frame.algorithm + ": " + frame.changes)
    colours = np.where(frame.chosen, "C1", "C0")
    _bars(ax, frame.score, "Held-out score; the chosen one in orange", color=colours)


def importances(model: Model, ax: Axes) -> None:
    frame = frame_of(model, "importances").head(MOST_SHOWN)
    title = f"Held-out {label(diagnosis_of(model).metric)} lost by shuffling, ± one standard error"
    _bars(ax, frame.loss, title, xerr=frame.error)


def curve(kind: str, model: Model, ax: Axes) -> None:
    frame = frame_of(model, kind)
    steps = np.arange(len(frame))
    ax.plot(steps, frame.training, "o-", label="Trained on")
    ax.errorbar(
        steps, frame.held_out, frame.error, fmt="o-", label="Held out, ± one standard error"
    )
    ax.axvline(frame.chosen.argmax(), color="grey", linestyle=":", label="This model")
    ax.set_xticks(steps, map(label, frame.index))
    ax.set(xlabel=label(frame.index.name), ylabel=label(diagnosis_of(model).metric))
    ax.legend(frameon=False)


def confusion(found: Assessment, ax: Axes) -> None:
    matrix = Matrix.of(found, featured(found, MOST_SHOWN))
    names, size = [label(name) for name in matrix.names], min(10, 90 / len(matrix.names))
    ax.imshow(matrix.by_row, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(matrix.counts):
        ink = "white" if matrix.by_row[row, column] > 0.55 else "black"
        count = f"{matrix.counts[row, column]:,}"
        ax.text(column, row, count, color=ink, size=size, ha="center", va="center")
    ax.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="Map", ylabel="Reference", title="Samples, shaded by share of the row")


def scores(found: Assessment, ax: Axes) -> None:
    frame = _featured(found, "classes")
    reach = np.array([frame.f1 - frame.f1_low, frame.f1_high - frame.f1]).clip(0)
    _bars(ax, frame.f1, "F1", color=frame.colour, xerr=reach)
    ax.set_xlim(0, 1)


def areas(found: Assessment, ax: Axes) -> None:
    frame = _featured(found, "areas")
    _bars(ax, frame.area_ha, "Estimated hectares", color=frame.colour, xerr=frame.area_ha_ci95)
    _diamonds(ax, frame.mapped_ha, "Counted on the map")
    ax.set_xlim(0)


def _featured(found: Assessment, kind: str) -> pd.DataFrame:
    frame = frame_of(found, kind).assign(colour=[colour(c.colour) for c in found.classes])
    return frame.iloc[featured(found, MOST_SHOWN)]


def _bars(ax: Axes, values: pd.Series, title: str, **style: object) -> None:
    """From the top down. An undefined value is marked, so as not to pass for 0."""
    places = np.arange(len(values))
    ax.barh(places, values, **style)  # type: ignore[arg-type]
    for place in places[values.isna()]:
        ax.annotate(" n/a", (0, place), va="center", color="grey")
    ax.set_yticks(places, map(label, values.index))
    ax.set(xlabel=title, ylim=(len(values) - 0.5, -0.5))


def _diamonds(ax: Axes, values: pd.Series, meaning: str) -> None:
    ax.plot(values, range(len(values)), "D", color="black", markerfacecolor="white", label=meaning)
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)
