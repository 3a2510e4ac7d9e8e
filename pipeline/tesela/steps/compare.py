"""From two maps to a test on one reference or, without a reference, the change between them."""

import logging

from tesela.assessment.comparison import Comparison, Transitions, compare_pairing, find_transitions
from tesela.assessment.pairing import pair
from tesela.labels.opening import open_reference
from tesela.report.folders import write_change, write_comparison
from tesela.scene.rasters import gdal_settings
from tesela.settings import Settings
from tesela.steps.open_map import open_map
from tesela.steps.preflight import check_job

log = logging.getLogger(__name__)


def compare(settings: Settings) -> Comparison | Transitions:
    check_job(settings, "compare" if settings.reference else "change")
    with gdal_settings():
        first, second = open_map(settings), open_map(settings, "other_map")
        if not settings.reference:
            transitions, matching = find_transitions(first, second, settings)
            if settings.report:
                write_change(transitions, first, second, matching, settings)
            for note in matching.notes:
                log.warning(note)
            return transitions
        reference = open_reference(settings, first.grid)
        comparison = compare_pairing(pair(first, reference, settings, second))
    if settings.report:
        write_comparison(comparison, settings)
    for note in dict.fromkeys(comparison.first.notes + comparison.second.notes):
        log.warning(note)
    return comparison
