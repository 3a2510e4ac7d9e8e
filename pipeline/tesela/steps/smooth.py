"""From a map to a smoothed copy."""

import logging

from tesela.budget import Budget
from tesela.mapping.files import MapSummary, write_map
from tesela.mapping.finishing import FinishedTiles
from tesela.mapping.origin import stored_tags
from tesela.mapping.stored import StoredMap
from tesela.scene.rasters import gdal_settings
from tesela.settings import Settings
from tesela.steps.open_map import open_map
from tesela.steps.preflight import check_job

log = logging.getLogger(__name__)


def smooth(settings: Settings) -> MapSummary:
    """Without a rule, probabilities are smoothed if there are any, and else the majority wins."""
    outputs, budget = {"codes": settings.need("smoothed", "-o")}, Budget.of(settings)
    check_job(settings, "smooth")
    if not settings.smooths:
        usual = {"smooth_probabilities": 5} if settings.probabilities else {"majority": 3}
        settings = settings.model_copy(update=usual)
    chances = None
    if settings.smooth_probabilities:
        chances = settings.need("probabilities", "--probabilities")
    elif settings.probabilities:
        log.warning("The probabilities are not used, since --smooth-probabilities is not given.")
    with gdal_settings():
        mapped = open_map(settings)
        tiles = FinishedTiles.of(StoredMap.of(mapped, chances, budget), settings)
        return write_map(tiles, outputs, stored_tags(mapped.path), budget, "Smoothing")
