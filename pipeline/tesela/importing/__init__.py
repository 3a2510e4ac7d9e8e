"""Make a Tesela model of trees that were fitted elsewhere."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from tesela import __version__
from tesela.errors import ModelError, SettingsError, some
from tesela.importing.sources import Source, read_source
from tesela.labels.classes import read_classes
from tesela.labels.quantity import legend_of
from tesela.legend import Legend, name_key
from tesela.model.history import Provenance
from tesela.model.model import Model, ModelBand
from tesela.model.trees import Trees, owners
from tesela.model.value_trees import ValueTrees
from tesela.palette import coloured
from tesela.scene.roles import role_of
from tesela.settings import Settings

_FEWEST_THRESHOLDS = 10  # from which a band's range is judged
_COARSE_UNIT = 2**15  # below it, rounding the leaves shows in a probability's fourth decimal

log = logging.getLogger(__name__)


def import_model(
    fitted: Any,
    bands: Sequence[str] | str | None,
    classes: Sequence[Any] | None,
    names: Mapping[Any, str] | None,
    colours: Mapping[Any, str] | None,
) -> Model:
    source = read_source(fitted)
    style = Settings.of(names=_by_word(names, "names"), colours=_by_word(colours, "colours"))
    if isinstance(trees := source.trees, ValueTrees):
        if classes is not None or names or colours:
            raise SettingsError(
                "A regressor has no `classes`, `names` or `colours`. Leave them out."
            )
        legend = legend_of("value")
    else:
        legend, places = _legend(source.labels if classes is None else classes, trees.n_classes)
        trees = _in_order(trees, places)
        if trees.unit < _COARSE_UNIT:
            log.warning(
                f"A leaf reaches {np.abs(trees.value).max() / trees.unit:,.0f}, so the boosting "
                f"has likely diverged, and margins are rounded to steps of 1/{trees.unit}. "
                "Fit it with an L2 penalty, such as reg_lambda=1."
            )
    versions = {"tesela": __version__, source.library: import_module(source.library).__version__}
    return Model(
        tuple(_band(name, source.trees, f) for f, name in enumerate(_band_names(bands, source))),
        coloured(legend.restyled(style.names, style.colours)),
        trees,
        Provenance(source.kind, {}, "unknown", 0, "cpu", versions, samples=(), labelled=()),
    )


def _by_word(wishes: Mapping[Any, str] | None, key: str) -> dict[str, str]:
    if not isinstance(wishes, Mapping | None):
        raise SettingsError(f"Give {key} by class, as in {key}={{1: ..., 2: ...}}.")
    return {str(word): value for word, value in (wishes or {}).items()}


def _legend(labels: Sequence[Any], n_classes: int) -> tuple[Legend, np.ndarray]:
    """The legend that training would make of these labels, and each one's place in it."""
    labels = [int(x) if isinstance(x, bool | np.bool_) else x for x in labels]
    codes, legend = read_classes(pd.DataFrame({"classes": labels}), "classes", "the model", True)
    if not len(labels) == len(legend) == n_classes:
        raise ModelError(
            f"The model has {n_classes} classes, and its labels ({some(labels)}) name "
            f"{len(legend)}. Give `classes` with a label of its own for each."
        )
    return legend, np.searchsorted(legend.codes, codes.to_numpy(np.int64))


def _in_order(trees: Trees, places: np.ndarray) -> Trees:
    """The same trees, with each class moved to its place."""
    value_class = places[trees.value_class].astype(np.int32)
    order = np.lexsort((value_class, owners(trees.value_start)))
    base = trees.base[np.argsort(places)]
    return replace(trees, base=base, value_class=value_class[order], value=trees.value[order])


def _band_names(given: Sequence[str] | str | None, source: Source) -> Sequence[str | None]:
    count = source.trees.n_features
    if given is None:
        return source.columns or [None] * count
    names = [str(name).strip() for name in (given.split(",") if isinstance(given, str) else given)]
    keys, own = list(map(name_key, names)), list(map(name_key, source.columns))
    if not len(keys) == len(set(keys)) == count:
        raise SettingsError(
            f"The model takes {count} features, so `bands` needs as many different names, "
            f"not {some(names, 20)}."
        )
    if any(key in own and key != column for key, column in zip(keys, own, strict=False)):
        raise SettingsError(
            f"The model's columns are {some(source.columns, 20)}. Give `bands` in that order."
        )
    return names


def _band(name: str | None, trees: Trees, feature: int) -> ModelBand:
    """Thresholds lie among the training values, so they tell what scale those were on."""
    cuts = np.unique(trees.threshold[trees.feature == feature])
    cuts = cuts[np.abs(cuts) < np.finfo(np.float32).max]
    is_known = len(cuts) >= _FEWEST_THRESHOLDS
    low, median, high = np.quantile(cuts, [0, 0.5, 1]).tolist() if is_known else (None,) * 3
    return ModelBand(name, None, 1, 0, low, median, high, role=role_of(name))
