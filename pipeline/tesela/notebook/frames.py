"""Choose a result's DataFrame, and make those of scenes, maps and models."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tesela.errors import ModelError
from tesela.features.variables import bands_alone, dates_of, variables_of
from tesela.mapping.files import MapSummary
from tesela.model.history import Diagnosis, Scores
from tesela.model.model import Model
from tesela.notebook.assessed import ASSESSED, by_class, with_intervals
from tesela.notebook.kinds import Kinds, chosen
from tesela.regressor import Regressor
from tesela.report.wording import described
from tesela.scene.scene import Scene


def frame_of(result: object, kind: str | None = None) -> pd.DataFrame:
    return chosen(_FRAMES, result, kind)(result)


def _bands(scene: Scene) -> pd.DataFrame:
    rows = []
    for variable in variables_of(scene.bands):
        band, dates = scene.bands[variable[0]], dates_of(scene.bands, variable)
        row = {"role": "codes" if band.categorical else band.role or "", "type": band.dtype.name}
        row |= {key: getattr(band, key) for key in ("scale", "offset", "nodata", "masked")}
        series = {"dates": len(dates), "first": dates[0], "last": dates[-1]} if dates else {}
        rows.append(row | series)
    names = pd.Index(bands_alone(scene.bands).inputs, name="band")
    return pd.DataFrame(rows, names).astype({"nodata": float})


def _of_quantity(name: str | None, **columns: Any) -> pd.DataFrame:
    known = {title: values for title, values in columns.items() if len(values)}
    return pd.DataFrame(known, pd.Index([name], name="quantity"))


def _mapped(summary: MapSummary) -> pd.DataFrame:
    if summary.quantity:
        return _of_quantity(summary.quantity, pixels=summary.pixels, nodata=[summary.nodata])
    pixels = np.array(summary.pixels)
    return by_class(summary.legend, pixels=pixels, share=pixels / max(pixels.sum(), 1))


def _trained(model: Model) -> pd.DataFrame:
    made, found = model.provenance, model.provenance.validation
    scores = [found.spatial, found.random] if found else []
    spatial, random = [each.f1 for each in scores if isinstance(each, Scores)] or [(), ()]
    return by_class(
        model.legend,
        labelled=made.labelled,
        samples=made.samples,
        threshold=model.decision.thresholds,
        spatial_f1=np.array(spatial, float),
        optimistic_f1=np.array(random, float),
    )


def _samples(model: Regressor) -> pd.DataFrame:
    made = model.provenance
    return _of_quantity(model.quantity, labelled=made.labelled, samples=made.samples)


def _validation(model: Model) -> pd.DataFrame:
    if not (found := model.provenance.validation):
        labels = "labels in separate places"
        labels = labels if model.is_regression else "classes that each have two separate polygons"
        raise ModelError(f"This model was not cross-validated. Train it with cv=5, on {labels}.")
    frame = with_intervals(found.spatial).rename(columns={"value": "spatial"})
    return frame.assign(optimistic=np.array([getattr(found.random, n) for n in frame.index], float))


def _leaderboard(model: Model) -> pd.DataFrame:
    if not (search := model.provenance.search):
        raise ModelError("This model came of no search. Train with algorithm='auto', or `search`.")
    rows = [asdict(entry) | {"changes": described(entry)} for entry in search.leaderboard]
    return pd.DataFrame(rows).astype({"error": float})


def diagnosis_of(model: Model) -> Diagnosis:
    if not model.provenance.diagnosis:
        raise ModelError(
            "This model has no curves or importances. They come of cross-validation, "
            "so train it with cv=5 and diagnose=True."
        )
    return model.provenance.diagnosis


def _importances(model: Model) -> pd.DataFrame:
    rows = map(asdict, diagnosis_of(model).importances)
    return pd.DataFrame(rows, columns=["feature", "loss", "error"]).set_index("feature")


def _curve(kind: str, model: Model) -> pd.DataFrame:
    if not (curve := getattr(diagnosis_of(model), kind)):
        raise ModelError(f"This {model.provenance.algorithm} model has no {kind} curve.")
    columns = {"training": curve.training, "held_out": curve.held_out, "error": curve.errors}
    frame = pd.DataFrame(columns, pd.Index(curve.labels, name=curve.axis))
    return frame.assign(chosen=np.arange(len(frame)) == curve.own)


_FRAMES: Kinds = {
    Scene: {"bands": _bands},
    MapSummary: {"classes": _mapped},
    Regressor: {"samples": _samples, "validation": _validation, "leaderboard": _leaderboard},
    Model: {
        "classes": _trained,
        "validation": _validation,
        "leaderboard": _leaderboard,
        "importances": _importances,
        "learning": partial(_curve, "learning"),
        "flexibility": partial(_curve, "flexibility"),
    },
    **ASSESSED,
}
