"""The report on a map of a quantity."""

from pathlib import Path

import numpy as np

from tesela.assessment.quantities import ValuePairing
from tesela.budget import Budget
from tesela.labels.quantity import unscaled
from tesela.palette import to_rgb
from tesela.report.canvas import canvas_of
from tesela.report.charts import Ticks, round_levels
from tesela.report.pictures import image_picture, png
from tesela.report.preview import map_on
from tesela.report.rendering import render
from tesela.report.wording import measure
from tesela.scene.classmap import ClassMap
from tesela.scene.grid import Grid
from tesela.scene.scene import Scene

_RAMP = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")  # viridis
_SHADES = 128
_STRETCH = (1, 99)  # percentiles
_BARS, _STEPS = 20, 10


def write_value_report(
    pairing: ValuePairing, image: Scene | None, budget: Budget, path: Path
) -> None:
    mapped, origin = pairing.mapped, pairing.origin
    canvas, residuals = canvas_of(mapped.grid), pairing.predicted - pairing.observed
    (observed, predicted), value_ticks = _placed(np.array([pairing.observed, pairing.predicted]))
    (residual, _), residual_ticks = _placed(np.array([residuals, -residuals]))
    counts = np.histogram(residual, _BARS, (0, 1))[0]
    (heights, _), count_ticks = _placed(np.array([counts, 0 * counts]))
    render(
        "quantity.html",
        path,
        found=pairing.assessment,
        map_path=mapped.path,
        reference_path=pairing.reference.path,
        made=origin and origin.provenance,
        canvas=canvas,
        shaded=_shaded(mapped, canvas, budget),
        ramp=_RAMP,
        image=image_picture(image, canvas, budget),
        against=np.column_stack([observed, predicted]).tolist(),
        residuals=np.column_stack([predicted, residual]).tolist(),
        bars=heights.tolist(),
        ticks={"value": value_ticks, "residual": residual_ticks, "count": count_ticks},
    )


def _placed(values: np.ndarray) -> tuple[np.ndarray, Ticks]:
    """Values as places from 0 to 1 along an axis, and its ticks: at every second level."""
    levels = round_levels(values.min(), values.max(), _STEPS)
    start, length = levels[0], np.ptp(levels)
    named = levels[np.rint(levels / (levels[1] - start)) % 2 == 0]
    ticks = [((level - start) / length, f"{level:z.12g}") for level in named]
    return (values - start) / length, ticks


def _shaded(mapped: ClassMap, canvas: Grid, budget: Budget) -> tuple[str, str, str] | None:
    """The map as a picture, and the values at the ends of its ramp."""
    stored = map_on(mapped, canvas, budget, overviews=True)
    if not (valid := np.isfinite(stored)).any():
        return None
    values = unscaled(mapped, stored)
    low, high = np.percentile(values[valid], _STRETCH).tolist()
    shade = np.interp(values, [low, high], [0, _SHADES - 1]).round()
    stops = np.linspace(0, _SHADES - 1, len(_RAMP))
    channels = (np.interp(range(_SHADES), stops, c) for c in np.transpose([*map(to_rgb, _RAMP)]))
    colours = np.vstack([np.column_stack([*channels]), [255] * 3])
    picture = png(np.where(valid, shade, -1).astype(int), colours)
    return picture, measure(low, high - low), measure(high, high - low)
