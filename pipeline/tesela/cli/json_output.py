"""Results as JSON, for scripts."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from tesela.legend import Legend
from tesela.mapping.files import MapSummary
from tesela.model.model import Model
from tesela.redaction import redacted


def as_json(result: object) -> str:
    return json.dumps(to_jsonable_python(_record(result), inf_nan_mode="null"), indent=2)


def _record(result: Any) -> Any:
    if hasattr(result, "to_dict"):  # as in the folder of results
        return result.to_dict()
    match result:
        case dict():  # results by step, or maps by image
            return {redacted(key): _record(each) for key, each in result.items()}
        case Model():
            return model_record(result)
        case MapSummary():
            own = {name: getattr(result, name) for name in ("path", "nodata", "outside", "device")}
            if result.quantity:
                return own | {"quantity": result.quantity, "pixels": sum(result.pixels)}
            return own | {"classes": class_records(result.legend, pixels=result.pixels)}
        case None:
            return None
    return _points(result)


def model_record(model: Model) -> dict[str, Any]:
    made = asdict(model.provenance)
    counts = {name: made.pop(name) for name in ("labelled", "samples")}
    made["features"] = model.features
    if model.is_regression:
        sums = {name: sum(each) if each else None for name, each in counts.items()}
        return made | {"quantity": model.legend.names[0]} | sums
    classes = class_records(model.legend, **counts, threshold=model.decision.thresholds)
    return made | {"classes": classes}


def _points(found: Any) -> dict[str, Any]:
    from tesela.assessment.drawing import Sample

    if isinstance(found, Sample):
        sizes = {"pixels": found.pixels, "share": found.shares, "samples": found.sizes}
        classes = class_records(found.strata, **sizes)
        return {"n": len(found.x), "expected_error": found.expected_error, "classes": classes}
    mapped = np.bincount(found.mapped, minlength=len(found.legend))
    classes = class_records(found.legend, samples=mapped)
    return {"n": len(found.x), "outside": int(found.outside.sum()), "classes": classes}


def class_records(legend: Legend, **columns: Any) -> list[dict[str, Any]]:
    """An empty column is unknown."""
    lists = {name: np.asarray(c).tolist() or [None] * len(legend) for name, c in columns.items()}
    return [
        asdict(entry) | {name: values[k] for name, values in lists.items()}
        for k, entry in enumerate(legend.classes)
    ]
