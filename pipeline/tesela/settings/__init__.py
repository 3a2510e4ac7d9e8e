"""The one settings model that flags, YAML files and Python keywords all fill."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError, model_validator

from tesela.errors import SettingsError, nearest
from tesela.parameters import ALGORITHMS, Parameters
from tesela.settings.assessing import CompareSettings, ReferenceSettings, SampleSettings
from tesela.settings.faults import explain
from tesela.settings.features import FeatureSettings
from tesela.settings.files import RESULTS, WRITES
from tesela.settings.image import ImageSettings
from tesela.settings.kinds import Trait
from tesela.settings.labels import LabelSettings
from tesela.settings.regression import refuse_what_needs_classes
from tesela.settings.running import MapSettings, RunSettings
from tesela.settings.scenes import pair_scenes
from tesela.settings.smoothing import SmoothingSettings
from tesela.settings.training import TrainingSettings


class Settings(
    RunSettings,
    SampleSettings,
    CompareSettings,
    ReferenceSettings,
    SmoothingSettings,
    MapSettings,
    TrainingSettings,
    FeatureSettings,
    LabelSettings,
    ImageSettings,
):
    """Everything about a job. Each step uses the keys that concern it."""

    @property
    def parameters(self) -> Parameters:
        return ALGORITHMS[self.algorithm].model_validate(self.set)

    @property
    def trains(self) -> bool:
        return bool(self.labels or self.scenes)

    @property
    def has_many_scenes(self) -> bool:
        """Whether the images to map are scenes of their own, of which one may fail alone."""
        return self.maps_each or (self.combine == "mosaic" and len(self.image) > 1)

    def by_scene(self) -> list["Settings"]:
        """The settings of each scene to train on: its own keys, over the others."""
        return [self.changed(**own, scenes=[]) for own in self.scenes] or [self]

    def changed(self, **changes: Any) -> "Settings":
        return Settings.of(**{key: getattr(self, key) for key in self.model_fields_set} | changes)

    def settled(self, **changes: Any) -> "Settings":
        """With what a search chose, in place of the search."""
        return self.changed(**changes, search=None, space={})

    @model_validator(mode="before")
    @classmethod
    def _pair_images_with_labels(cls, values: Any) -> Any:
        if not isinstance(labels := values.get("labels"), list | tuple):
            return values
        if len(labels) == 1:
            return values | {"labels": labels[0]}
        scenes = pair_scenes(values.get("image", ()), labels, values.get("mask"))
        return values | {"scenes": scenes, "image": [], "labels": None}

    @model_validator(mode="before")
    @classmethod
    def _refuse_bare_parameters(cls, values: Any) -> Any:
        for key in values.keys() - cls.model_fields.keys():
            if any(key in parameters.model_fields for parameters in ALGORITHMS.values()):
                raise ValueError(f"'{key}' is a parameter of an algorithm. Put it inside `set`.")
        return values

    @model_validator(mode="after")
    def _check_combinations(self) -> "Settings":
        if self.gpus > 1 and self.device != "cuda":
            raise ValueError("--gpus needs --device cuda.")
        if self.gpus > 1 and self.scheduler:
            raise ValueError("--gpus starts a cluster of its own. Leave out it or --scheduler.")
        own_keys = {*ImageSettings.model_fields, *LabelSettings.model_fields} - {"names", "colours"}
        for key in {key for scene in self.scenes for key in scene} - own_keys:
            raise ValueError(f"'{key}' is no key of a scene. {nearest(key, sorted(own_keys))}")
        if self.labels and self.scenes and all("labels" in scene for scene in self.scenes):
            raise ValueError(
                "Only `scenes` are trained on, so `labels` would be unused. List it there."
            )
        if self.cv == 1:
            raise ValueError("--cv is 1, but it takes 2 folds to hold one out. 0 skips it.")
        if self.strata and self.design == "simple":
            raise ValueError("A simple random sample has no --strata.")
        if self.is_regression:
            refuse_what_needs_classes(self)
        self._check_parameters()
        return self

    def _check_parameters(self) -> None:
        if self.algorithm == "auto":
            if self.set or self.space or self.search:
                raise ValueError(
                    "auto chooses its own parameters. Name an --algorithm to set or search them."
                )
            return
        tried = ({name: value} for name, values in self.space.items() for value in values)
        try:
            for values in ({}, *tried):
                ALGORITHMS[self.algorithm].model_validate(self.set | values)
        except ValidationError as error:
            raise ValueError(f"Parameter of {self.algorithm}: {explain(error)}") from None

    @classmethod
    def of(cls, **values: Any) -> "Settings":
        """Validate, and turn the first fault into one plain message."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise SettingsError(explain(error)) from None

    @classmethod
    def keys_with(cls, trait: Trait) -> list[str]:
        return [key for key, field in cls.model_fields.items() if trait in field.metadata]

    def need(self, key: str, flag: str = "") -> Any:
        """The value of a setting that the step at hand cannot do without."""
        if not (value := getattr(self, key)):
            how = f" Give it with {flag}." if flag else ""
            meaning = type(self).model_fields[key].description
            raise SettingsError(f"The setting '{key}' is missing. {meaning}{how}")
        return value

    def outputs(self, step: str) -> list[Path]:
        """The files that a step writes."""
        if step in RESULTS:
            names = RESULTS[step][:2] if self.is_regression else RESULTS[step]  # no tables
            return [self.report / name for name in names] if self.report else []
        return [path for key in WRITES[step] if (path := getattr(self, key))]

    def inputs(self, step: str) -> list[str | Path]:
        """The files that a step must not replace."""
        later = {"train": ("train", "classify"), "classify": ("classify",)}.get(step, (step,))
        written = {key for each in later for key in WRITES.get(each, ())}
        written |= {"reference"} if step == "sample" else {"sample"}  # which may name one file
        values = (getattr(self, key) for key in self.keys_with(Trait.PATH) if key not in written)
        return [
            path
            for value in values
            for path in (value if isinstance(value, list) else [value])
            if path
        ]
