"""The settings that a regression cannot take."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from tesela.errors import SettingsError
from tesela.layers import LAYERS
from tesela.parameters import tidy_key
from tesela.settings.smoothing import SmoothingSettings

if TYPE_CHECKING:
    from tesela.settings import Settings

REGRESSORS = ("rf", "bagging", "tree", "gradient-boosting", "xgboost")

_OF_CLASSES = (
    *(name for name, layer in LAYERS.items() if layer.derive),
    *SmoothingSettings.model_fields,
    *("calibrate", "threshold", "legend", "names", "colours"),
    *("crosswalk", "reference_crosswalk", "strata", "suggest"),
)


def refuse_what_needs_classes(settings: "Settings", layers: Iterable[str] = ()) -> None:
    """`layers` are those asked for besides the settings' own."""
    if settings.algorithm not in REGRESSORS:
        raise SettingsError(
            f"--algorithm {settings.algorithm} cannot do regression. "
            f"Choose one of {', '.join(REGRESSORS)}."
        )
    given = {key: getattr(settings, key) or key in layers for key in _OF_CLASSES} | {
        "imbalance": settings.imbalance not in (None, "none"),
        "metric": "metric" in settings.model_fields_set,
        "design stratified": settings.design == "stratified",
        "set criterion": "criterion" in map(tidy_key, [*settings.set, *settings.space]),
    }
    if flags := [f"--{key.replace('_', '-')}" for key, value in given.items() if value]:
        raise SettingsError(
            f"A regression has no classes, so it takes no {' or '.join(flags)}. Leave that out."
        )
