"""Gather the samples of one scene, or of several, for one model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tesela.binding import suited
from tesela.budget import Budget
from tesela.features.stack import Stack
from tesela.labels.marks import Labels
from tesela.labels.opening import open_training_labels
from tesela.legend import LandClass, Legend
from tesela.sampling.extraction import extract_samples
from tesela.sampling.merging import merge_samples
from tesela.sampling.samples import Samples
from tesela.scene.scene import Scene
from tesela.settings import Settings
from tesela.training.feature_sets import Candidate, all_of, plan_feature_sets
from tesela.training.recording import model_bands

log = logging.getLogger(__name__)


class Gathered(NamedTuple):
    stacks: list[Stack]  # of each scene
    samples: Samples  # with the features of all the sets
    feature_sets: list[Candidate]
    known: tuple[LandClass, ...] = ()  # the labels' classes, of which some may have no sample

    def legend(self, settings: Settings) -> Legend:
        """The samples' classes in the user's style, which may also name those that were lost."""
        legend = self.samples.legend
        lost = [entry for entry in self.known if legend.find(entry.name) not in legend.codes]
        whole = replace(legend, classes=(*lost, *legend.classes))
        whole = whole.of_codes(whole.codes).restyled(settings.names, settings.colours)
        return whole.of_codes(legend.codes)


def gather_samples(scenes: Sequence[tuple[Scene, Settings]]) -> Gathered:
    """The first scene sets the bands and features. The others must suit them, as a map's must."""
    (first, settings), *others = _each_ignoring_its_own(scenes)
    cap, seed, budget = settings.max_samples, settings.seed, Budget.of(settings)
    first, sets = plan_feature_sets(first, settings, is_only_scene=not others)
    recipe = all_of(sets)
    stacks = [Stack(first, recipe)]
    labels = open_training_labels(settings, first.grid)
    samples = extract_samples(
        first, labels, cap, seed, budget, recipe, is_part=bool(others), names=settings.names
    )
    if settings.cloud_mask and _is_unmasked_series(first, samples):
        log.warning(
            "The time series has no mask and no gaps, so any clouds in it count as ground. "
            "Give its mask with --mask, or add --no-cloud-mask if it is clear."
        )
    known = _classes_of(labels, settings)
    expected = model_bands(first, samples) if others else ()
    for scene, own in others:
        scene, fitted = suited(scene, expected, recipe, own)
        labels = open_training_labels(own, scene.grid)
        more = extract_samples(
            scene, labels, cap, seed, budget, fitted, is_part=True, names=own.names
        )
        samples = merge_samples(samples, more, cap, seed)
        stacks.append(Stack(scene, fitted))
        known += _classes_of(labels, settings)
    return Gathered(stacks, samples, sets, known)


def _classes_of(labels: Labels, settings: Settings) -> tuple[LandClass, ...]:
    """A raster is not read whole, so it may hold any code that the user styles."""
    styled = map(labels.legend.find, [*settings.names, *settings.colours])
    codes = labels.expected_codes or [code for code in styled if code is not None]
    return labels.legend.of_codes(codes).classes


def _is_unmasked_series(scene: Scene, samples: Samples) -> bool:
    dated = [place for place, band in enumerate(scene.bands) if band.date]
    is_masked = any(band.masked for band in scene.bands)
    return bool(dated) and not is_masked and bool(np.isfinite(samples.bands[:, dated]).all())


def _each_ignoring_its_own(
    scenes: Sequence[tuple[Scene, Settings]],
) -> Sequence[tuple[Scene, Settings]]:
    """A class to ignore need be in only one scene's labels."""
    if len(scenes) < 2 or not any(own.ignore for _, own in scenes):
        return scenes
    legends = [
        open_training_labels(own.model_copy(update={"ignore": []}), scene.grid).legend
        for scene, own in scenes
    ]

    def applies(word: str, legend: Legend) -> bool:
        """A word that no scene knows stays, to be refused."""
        return legend.find(word) is not None or all(each.find(word) is None for each in legends)

    return [
        (scene, own.model_copy(update={"ignore": [w for w in own.ignore if applies(w, legend)]}))
        for (scene, own), legend in zip(scenes, legends, strict=True)
    ]
