"""How sure each figure is: from a design's formulas, or by resampling polygons and blocks."""

import warnings

import numpy as np

from tesela.assessment.design import Design
from tesela.assessment.metrics import (
    MEANS,
    Figures,
    class_figures,
    divide,
    fractions,
    mean,
    overall_figures,
)
from tesela.assessment.results import Interval
from tesela.assessment.tally import Units

Z = 1.96
_RESAMPLES = 1000
_MOST_UNITS = 2000  # more are bundled at random, which leaves the variance as it is
FEWEST_UNITS = 5
_ROUNDING = 1e-12


def standard_errors(units: Units, design: Design) -> Figures:
    """Under stratified random sampling, by linearisation.

    For lone samples these are the estimators of Olofsson et al. (2014) and Stehman (2014), without
    the finite-population correction.
    """
    samples, outer = units, np.flatnonzero(design.outside)
    nothing = np.zeros((len(outer), *units.margins.shape[1:]))
    off_map = Units(nothing, design.outside[outer], outer)  # they weigh ground, but of no class
    units = Units(*map(np.concatenate, zip(samples, off_map, strict=True)))
    whole = fractions(np.tensordot(units.copies, units.margins, 1))
    pull = {  # how far each unit moves each figure
        name: divide(top - divide(*whole[name]) * bottom, whole[name][1])
        for name, (top, bottom) in fractions(units.margins).items()
    }
    right, size = units.margins[:, :2].sum(axis=-1).T
    total = units.copies @ size
    pull |= {name: mean(pull[part]) for name, part in MEANS.items()}
    pull["overall_accuracy"] = (right - size * (units.copies @ right) / total) / total
    pull["area"] = units.margins[:, 1]
    size[len(samples.copies) :] = design.weights[outer]

    variances = {name: np.zeros(values.shape[1:]) for name, values in pull.items()}
    for stratum in np.intersect1d(units.stratum, np.flatnonzero(~design.is_complete)):
        inside = units.stratum == stratum
        copies, sizes = units.copies[inside], size[inside]
        for name, values in pull.items():
            expected = np.multiply.outer(sizes, copies @ values[inside] / (copies @ sizes))
            squares = copies @ (values[inside] - expected) ** 2
            variances[name] += squares * copies.sum() / max(copies.sum() - 1, 1)
    errors = {name: np.sqrt(variance) for name, variance in variances.items()}
    for name, error in errors.items():
        errors[name] = np.where(error < _ROUNDING * (total if name == "area" else 1), 0, error)
    return design.unknown(errors, samples)


def resampled_totals(margins: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """The units' sum in each bootstrap resample. The same units are always drawn alike."""
    random = np.random.default_rng(0)
    if len(copies) > _MOST_UNITS and copies.max() == 1:
        bundles = np.zeros((_MOST_UNITS, *margins.shape[1:]))
        np.add.at(bundles, random.permutation(len(copies)) % _MOST_UNITS, margins)
        margins, copies = bundles, np.ones(_MOST_UNITS, int)
    draws = random.multinomial(copies.sum(), copies / copies.sum(), _RESAMPLES)
    return np.tensordot(draws, margins, 1)


def resampled(units: Units, scored: np.ndarray | bool = True) -> Figures:
    """Every figure on each bootstrap resample."""
    totals = resampled_totals(units.margins, units.copies)
    by_class = class_figures(totals, scored)
    figures = by_class | overall_figures(totals, by_class)
    if units.copies.sum() < FEWEST_UNITS:
        return {name: np.full_like(values, np.nan) for name, values in figures.items()}
    return figures


def middle_95(draws: np.ndarray, rounding: float = _ROUNDING) -> np.ndarray:
    """(2, ...) bounds of resampled figures."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all are undefined
        bounds = np.nanquantile(draws, [0.025, 0.975], axis=0)
    return _if_wide(bounds, rounding)


def around(figure: np.ndarray, error: np.ndarray) -> np.ndarray:
    return _if_wide(np.clip([figure - Z * error, figure + Z * error], 0, 1), _ROUNDING)


def interval(bounds: np.ndarray) -> Interval:
    return None if np.isnan(bounds).any() else (float(bounds[0]), float(bounds[1]))


def _if_wide(bounds: np.ndarray, rounding: float) -> np.ndarray:
    """That a sample shows no variation does not prove that there is none."""
    return np.where(bounds[1] - bounds[0] > rounding, bounds, np.nan)
