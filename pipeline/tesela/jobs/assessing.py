"""Assess a map of classes or of values and, if the settings ask for one, write its report."""

from tesela.assessment.evaluation import evaluate_pairing
from tesela.assessment.pairing import pair
from tesela.assessment.quantities import ValueAssessment, pair_values
from tesela.assessment.results import Assessment
from tesela.budget import Budget
from tesela.labels.marks import Labels
from tesela.report.folders import write_evaluation, write_value_evaluation
from tesela.scene.classmap import ClassMap
from tesela.scene.scene import Scene
from tesela.settings import Settings


def assess(
    mapped: ClassMap, reference: Labels, scene: Scene | None, settings: Settings
) -> Assessment | ValueAssessment:
    if settings.is_regression:
        values = pair_values(mapped, reference, Budget.of(settings))
        if settings.report:
            write_value_evaluation(values, scene, settings)
        return values.assessment
    pairing = pair(mapped, reference, settings)
    assessment = evaluate_pairing(pairing, settings)
    if settings.report:
        write_evaluation(assessment, pairing, scene, settings)
    return assessment
