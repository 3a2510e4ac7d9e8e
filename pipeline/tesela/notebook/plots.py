"""Choose a result's picture, and the axes for it."""

import os
from functools import partial

import matplotlib.pyplot as plt
import xarray as xr
from matplotlib.axes import Axes

from tesela.assessment.quantities import ValueAssessment
from tesela.assessment.results import Assessment
from tesela.model.model import Model
from tesela.notebook import charts, maps
from tesela.notebook.kinds import Kinds, chosen
from tesela.regressor import Regressor
from tesela.scene.scene import Scene

_PLOTS: Kinds = {
    Scene: {"image": maps.image},
    xr.DataArray: {"map": maps.lazy_map},
    str: {"map": maps.stored_map},
    os.PathLike: {"map": maps.stored_map},
    Regressor: {"validation": charts.validated, "leaderboard": charts.leaderboard},
    Model: {
        "classes": charts.trained,
        "leaderboard": charts.leaderboard,
        "importances": charts.importances,
        "learning": partial(charts.curve, "learning"),
        "flexibility": partial(charts.curve, "flexibility"),
    },
    ValueAssessment: {"summary": charts.misfit},
    Assessment: {"confusion": charts.confusion, "classes": charts.scores, "areas": charts.areas},
}


def plot(result: object, kind: str | None = None, *, ax: Axes | None = None) -> Axes:
    draw = chosen(_PLOTS, result, kind)
    axes = ax or plt.subplots(layout="compressed")[1]
    try:
        draw(result, axes)
    except Exception:
        if not ax:  # or a notebook would show empty axes beside the error
            plt.close()
        raise
    return axes
