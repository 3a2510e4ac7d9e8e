"""Open a file of labels, whatever its kind, and lay it over a grid."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import rasterio
from rasterio.errors import RasterioIOError

from tesela.budget import Budget
from tesela.errors import SettingsError
from tesela.labels.formats import KML, PARQUET, TABLES, suffix_of
from tesela.labels.marks import Labels
from tesela.labels.quantity import RasterValues
from tesela.labels.raster import RasterLabels
from tesela.labels.styling import apply_legend
from tesela.scene.classmap import ClassMap
from tesela.scene.grid import Grid, parse_crs
from tesela.scene.remote import http_settings
from tesela.settings import Settings


def open_training_labels(settings: Settings, grid: Grid) -> Labels:
    return open_labels(
        settings.need("labels", "--labels"),
        grid,
        settings.field,
        settings.labels_crs,
        settings.ignore,
        layer=settings.layer,
        legend=settings.legend,
        budget=Budget.of(settings),
        is_quantity=settings.is_regression,
    )


def open_reference(settings: Settings, grid: Grid, quantity: str | None = None) -> Labels:
    """Without a column of its own, it is first tried with the labels', or the map's `quantity`."""
    return open_labels(
        settings.need("reference", "--reference"),
        grid,
        settings.reference_field or settings.field or quantity,
        settings.reference_crs,
        settings.ignore if settings.is_regression else (),  # classes go once they are matched
        field_is_hint=bool(settings.trains or quantity) and not settings.reference_field,
        layer=settings.reference_layer,
        is_reference=True,
        budget=Budget.of(settings),
        is_quantity=settings.is_regression,
    )


def open_labels(
    path: str,
    grid: Grid,
    field: str | None = None,
    crs: str | None = None,
    ignore: Sequence[str] = (),
    *,
    field_is_hint: bool = False,
    layer: str | None = None,
    legend: str | None = None,
    is_reference: bool = False,
    is_quantity: bool = False,
    budget: Budget | None = None,
) -> Labels:
    """`crs` replaces the file's own. A `field` that is only a hint need not exist.

    `legend` is the path of a legend file.
    """
    true_crs = parse_crs(crs) if crs else None
    listed = None
    if legend:
        from tesela.labels.legend_file import read_legend  # pandas is slow to import

        listed = read_legend(legend)
    if layer and suffix_of(path).startswith(".tif"):
        raise SettingsError(f"{path} is a raster, so it has no layer '{layer}'. Leave it out.")
    if not layer and is_raster(path):  # a GeoPackage may hold both kinds
        classes = ClassMap.open(path, true_crs, budget=budget)
        if listed:
            classes = replace(classes, legend=apply_legend(classes.legend, listed, path))
        return (RasterValues if is_quantity else RasterLabels)(classes, grid, ignore)

    from tesela.labels.classes import class_column  # pandas and GeoPandas are slow to import
    from tesela.labels.reading import read_features
    from tesela.labels.vector import VectorLabels
    from tesela.labels.vector_values import quantity_column

    reader = (
        quantity_column
        if is_quantity
        else partial(class_column, listed=listed, may_mix=is_reference)
    )
    read_column = partial(reader, is_hint=field_is_hint, ignore=ignore)
    return VectorLabels(path, read_features(path, layer, true_crs), grid, field, read_column)


def is_raster(path: str) -> bool:
    suffix = suffix_of(path)
    if suffix in (".tif", ".tiff", *TABLES, *KML, *PARQUET):  # GDAL would read points as a grid
        return suffix.startswith(".tif")
    try:
        with http_settings(path):
            rasterio.open(path).close()
    except RasterioIOError:
        return False
    return True
