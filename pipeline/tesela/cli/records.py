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
from tesela.workflow import Results


def as_json(result: object) -> str:
    return json.dumps(to_jsonable_python(_record(result), inf_nan_mode="null"), indent=2)


def _record(result: Any) -> Any:
    if hasattr(result, "to_dict"):  # as in the folder of results
        return result.to_dict()
    match result:
        case Results():
            return {step: _record(each) for step, each in vars(result).items()}
        case dict():  # such as maps, by image
            return {redacted(key): _record(each) for key, each in result.items()}
        case Model():
            made = asdict(result.provenance)
            counts = {name: made.pop(name) for name in ("labelled", "samples")}
            made["features"] = result.features
            if result.is_regression:
                sums = {name: sum(each) if each else None for name, each in counts.items()}
                return made | {"quantity": result.legend.names[0]} | sums
            classes = _classes(result.legend, **counts, threshold=result.decision.thresholds)
            return made | {"classes": classes}
        case MapSummary():
            own = {name: getattr(result, name) for name in ("path", "nodata", "outside", "device")}
            if result.quantity:
                return own | {"quantity": result.quantity, "pixels": sum(result.pixels)}
            return own | {"classes": _classes(result.legend, pixels=result.pixels)}
        case None | list():
            return result
    return _points(result)


def _points(found: Any) -> dict[str, Any]:
    from tesela.assessment.drawing import Sample

    if isinstance(found, Sample):
        sizes = {"pixels": found.pixels, "share": found.shares, "samples": found.sizes}
        classes = _classes(found.strata, **sizes)
        return {"n": len(found.x), "expected_error": found.expected_error, "classes": classes}
    classes = _classes(found.legend, samples=np.bincount(found.mapped, minlength=len(found.legend)))
    return {"n": len(found.x), "outside": int(found.outside.sum()), "classes": classes}


def _classes(legend: Legend, **columns: Any) -> list[dict[str, Any]]:
    """An empty column is unknown."""
    lists = {name: np.asarray(c).tolist() or [None] * len(legend) for name, c in columns.items()}
    return [
        asdict(entry) | {name: values[k] for name, values in lists.items()}
        for k, entry in enumerate(legend.classes)
    ]
