"""Open a map that exists, for the steps that start from one."""

from dataclasses import replace

from tesela.budget import Budget
from tesela.errors import ImageError
from tesela.mapping.origin import quantity_of
from tesela.paths import gdal_name
from tesela.scene.classmap import ClassMap
from tesela.settings import Settings


def open_map(settings: Settings, key: str = "map") -> ClassMap:
    """A legend that goes with labels is in their map already."""
    nodata = settings.map_nodata if key == "map" else settings.other_nodata
    mapped = ClassMap.open(gdal_name(settings.need(key)), nodata=nodata, budget=Budget.of(settings))
    if settings.is_regression and mapped.expected_codes:
        raise ImageError(f"{mapped.path} is a map of classes. Leave out --task regression.")
    if not settings.is_regression and (quantity := quantity_of(mapped.path)):
        raise ImageError(
            f"{mapped.path} holds values of {quantity}, and this takes a map of classes. "
            "`tesela evaluate` assesses a regression's map."
        )
    if not settings.legend or settings.trains:
        return mapped
    from tesela.labels.legend_file import read_legend
    from tesela.labels.styling import apply_legend

    legend = apply_legend(mapped.legend, read_legend(settings.legend), mapped.path)
    return replace(mapped, legend=legend)
