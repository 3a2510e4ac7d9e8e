"""From labels to samples, with a word on whatever was lost."""

import logging
from collections import defaultdict
from collections.abc import Mapping

from tesela.budget import Budget
from tesela.errors import LabelError, some
from tesela.features.recipe import Recipe
from tesela.features.stack import Stack
from tesela.labels.marks import Labels
from tesela.labels.quantity import measures_quantity, on_fill
from tesela.sampling.pool import FILL, Pool, gather
from tesela.sampling.samples import Samples
from tesela.scene.scene import Scene

log = logging.getLogger(__name__)


def extract_samples(
    scene: Scene,
    labels: Labels,
    cap: int,
    seed: int,
    budget: Budget,
    recipe: Recipe | None = None,
    is_part: bool = False,
    names: Mapping[str, str] | None = None,
) -> Samples:
    """At most `cap` samples. They do not depend on the tiles or on the number of workers.

    One class is enough in a scene that `is_part` of several. The user's `names` for the classes
    are only for the notes.
    """
    pool = gather(Stack(scene, recipe), labels, cap, seed, budget, "Sampling")
    notes = labels.notes() + _describe_losses(pool, scene, labels, names or {})
    legend = labels.legend.of_codes(pool.valid)
    is_quantity = measures_quantity(labels)
    if is_quantity and not legend.classes:
        cause = f"Nothing in {labels.path} lies on a valid pixel of the image."
        raise LabelError(" ".join([cause, *notes]))
    if len(legend) < (1 if is_part or is_quantity else 2):
        found = f"only {legend.classes[0]}" if legend.classes else "no class"
        cause = (
            f"{labels.path} has valid pixels of {found} on the image. Training needs two classes."
        )
        raise LabelError(" ".join([cause, *notes]))
    if cap < len(legend):
        raise LabelError(f"--max-samples is {cap}, fewer than the {len(legend)} classes. Raise it.")
    samples = pool.samples()
    if is_quantity:
        notes += on_fill([samples.marks.values.min(), samples.marks.values.max()], labels.path)
    for note in notes:
        log.warning(note)
    return samples


def values_under(scene: Scene, labels: Labels, cap: int, budget: Budget) -> Samples:
    """Like `extract_samples`, but of the bands, of any number of classes, and without warnings."""
    pool = gather(Stack(scene), labels, cap, 0, budget)
    if not pool.valid:
        raise LabelError(
            f"Nothing in {labels.path} lies on a valid pixel of {some(scene.bands, 3)}."
        )
    return pool.samples()


def _describe_losses(
    pool: Pool, scene: Scene, labels: Labels, names: Mapping[str, str]
) -> list[str]:
    """Which bands cost which classes how many pixels, and which classes are lost."""
    seen = set(labels.expected_codes).union(*pool.lost.values())
    legend = labels.legend.of_codes(seen).renamed(names)
    culprits = defaultdict(list)
    for band, lost in sorted(pool.lost.items()):
        if lost:
            costs = some((f"{c} {lost[c.code]:,}" for c in legend.of_codes(lost).classes), 30)
            culprits[costs].append("undeclared fill" if band == FILL else scene.bands[band])
    cause = "nodata or cloud" if any(band.masked for band in scene.bands) else "nodata"
    notes = [
        f"Labelled pixels lost to {cause} in {some(bands, 6)}: {costs}."
        for costs, bands in culprits.items()
    ]
    absent = legend.of_codes(seen - pool.valid.keys()).classes
    return notes + [
        f"No valid pixel is left of {entry}, so the model will not have it." for entry in absent
    ]
