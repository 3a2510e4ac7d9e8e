"""A drawn sample, or suggested points, as a GeoPackage that is ready to label in QGIS."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import Element, SubElement, tostring

import geopandas
import numpy as np
import pandas as pd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.crs import CRS

from tesela.assessment.drawing import Sample
from tesela.labels.marks import HECTARES, PIXELS, SAMPLE, STRATUM, SUGGESTED

if TYPE_CHECKING:
    from tesela.suggesting import Suggestions

_LAYER, _CLASS = "sample", "class"


def write_sample(sample: Sample, crs: CRS | None, path: Path) -> None:
    """The design is in plain columns, so it outlives any conversion of the file."""
    columns = {
        SAMPLE: np.arange(len(sample.stratum)) + 1,
        _CLASS: pd.Series(None, range(len(sample.stratum)), "string"),
        STRATUM: sample.strata.codes[sample.stratum],
        HECTARES: sample.hectares[sample.stratum],
        PIXELS: sample.pixels[sample.stratum],
    }
    menu = {entry.name: entry.code for entry in sample.strata.classes}
    _write(columns, sample.x, sample.y, menu, crs, path)


def write_suggestions(found: "Suggestions", field: str | None, crs: CRS | None, path: Path) -> None:
    """The column of classes is named and filled as that of the training labels."""
    ranks, legend = np.arange(len(found.x)) + 1, found.legend
    columns = {SUGGESTED: ranks, field or _CLASS: pd.Series(None, range(len(ranks)), "string")}
    menu = {c.name: c.name if legend.from_text else c.code for c in legend.classes}
    _write(columns, found.x, found.y, menu, crs, path)


def _write(
    columns: dict[str, Any], x: Any, y: Any, menu: dict[str, Any], crs: CRS | None, path: Path
) -> None:
    points = geopandas.points_from_xy(x, y, crs=crs.to_wkt() if crs else None)
    style = {
        "f_table_catalog": "",
        "f_table_schema": "",
        "f_table_name": _LAYER,
        "f_geometry_column": "geom",
        "styleName": "labelling",
        "styleQML": _form(menu, *columns),
        "styleSLD": "",
        "useAsDefault": True,
        "description": "",
        "update_time": "",
    }
    try:
        with warnings.catch_warnings(action="ignore"):  # that a map has no CRS is not news
            frame = geopandas.GeoDataFrame(columns, geometry=points)
            options = {"VERSION": "1.2"}  # older versions of QGIS warn of a later one
            pyogrio.write_dataframe(frame, path, _LAYER, "GPKG", dataset_options=options)
            pyogrio.write_dataframe(pd.DataFrame([style]), path, "layer_styles", "GPKG")
    except (DataSourceError, DataLayerError) as error:
        raise OSError(str(error)) from error


def _form(classes: dict[str, Any], number: str, label: str, *hidden: str) -> str:
    """QGIS's form: a menu of names that stores their codes, and no sight of what the map says."""
    root = Element("qgis", version="3.22", styleCategories="Fields|Forms|AttributeTable")
    fields = SubElement(root, "fieldConfiguration")
    columns = SubElement(SubElement(root, "attributetableconfig"), "columns")
    widget = SubElement(SubElement(fields, "field", name=label), "editWidget", type="ValueMap")
    options = SubElement(SubElement(widget, "config"), "Option", type="Map")
    menu = SubElement(options, "Option", type="List", name="map")
    for name, value in classes.items():
        SubElement(
            SubElement(menu, "Option", type="Map"),
            "Option",
            type="QString",
            name=name,
            value=str(value),
        )
    for name in (number, label):
        SubElement(columns, "column", type="field", name=name, hidden="0")
    for name in hidden:
        SubElement(SubElement(fields, "field", name=name), "editWidget", type="Hidden")
        SubElement(columns, "column", type="field", name=name, hidden="1")
    return tostring(root, encoding="unicode")
