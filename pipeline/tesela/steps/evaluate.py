"""From a map of classes or values, and a reference, to an assessment and its report."""

import logging

from tesela.assessment.evaluation import evaluate_pairing
from tesela.assessment.pairing import pair
from tesela.assessment.quantities import ValueAssessment, pair_values
from tesela.assessment.results import Assessment
from tesela.budget import Budget
from tesela.labels.marks import Labels
from tesela.labels.opening import open_reference
from tesela.mapping.origin import quantity_of
from tesela.paths import gdal_name
from tesela.scene.rasters import gdal_settings
from tesela.scene.scene import Scene
from tesela.settings import Settings
from tesela.steps.open_map import open_map
from tesela.steps.preflight import check_job

log = logging.getLogger(__name__)


def evaluate(
    settings: Settings, scene: Scene | None = None, reference: Labels | None = None
) -> Assessment | ValueAssessment:
    """`scene` is only for the report to show."""
    from tesela.report.folders import write_evaluation, write_value_evaluation  # slow to import

    assessment: Assessment | ValueAssessment
    with gdal_settings():
        if quantity := quantity_of(gdal_name(settings.need("map"))):
            settings = settings.changed(task="regression")
        check_job(settings, "evaluate", reads=scene.paths if scene else ())
        mapped = open_map(settings)
        reference = reference or open_reference(settings, mapped.grid, quantity)
        if settings.is_regression:
            values = pair_values(mapped, reference, Budget.of(settings))
            assessment = values.assessment
            if settings.report:
                write_value_evaluation(values, scene, settings)
        else:
            pairing = pair(mapped, reference, settings)
            assessment = evaluate_pairing(pairing, settings)
            if settings.report:
                write_evaluation(assessment, pairing, scene, settings)
    for note in assessment.notes:
        log.warning(note)
    return assessment
