"""The names and colours that a raster of classes carries."""

import json
from xml.etree import ElementTree

import rasterio.shutil
from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader, MemoryFile

from tesela.errors import LabelError
from tesela.legend import LandClass, Legend, tidy_name
from tesela.palette import to_hex

LEGEND_TAG = "TESELA_LEGEND"
_NAME_COLUMN = "2"  # GDAL's usage code for the names in an attribute table


def legend_tag(legend: Legend) -> str:
    names = {str(entry.code): entry.name for entry in legend.classes}
    return json.dumps({"names": names, "from_text": legend.from_text})


def stored_legend(dataset: DatasetReader) -> Legend:
    """Names from Tesela's own tag, or else GDAL's categories or attribute table."""
    try:
        tag = json.loads(dataset.tags().get(LEGEND_TAG, "{}"))
        names = {int(code): str(name) for code, name in tag.get("names", {}).items()}
    except (ValueError, AttributeError):
        raise LabelError(f"The tag {LEGEND_TAG} of {dataset.name} is damaged.") from None
    names = {code: tidy_name(name) for code, name in (names or _gdal_names(dataset)).items()}
    has_palette = dataset.colorinterp[0] == ColorInterp.palette
    colours = {code: to_hex(c) for code, c in dataset.colormap(1).items()} if has_palette else {}
    codes = names.keys() if tag else names.keys() | colours.keys()
    classes = (LandClass(c, names.get(c) or str(c), colours.get(c)) for c in sorted(codes))
    return Legend(tuple(classes), from_text=bool(tag.get("from_text")))


def _gdal_names(dataset: DatasetReader) -> dict[int, str]:
    """rasterio has no call for these, but a VRT copy spells them out whatever the format."""
    with MemoryFile(ext="vrt") as vrt:
        rasterio.shutil.copy(dataset, vrt.name, driver="VRT")
        band = ElementTree.fromstring(vrt.read().decode(errors="replace")).find("VRTRasterBand")
    assert band is not None
    names = {
        code: item.text or "" for code, item in enumerate(band.iterfind("CategoryNames/Category"))
    }
    fields = band.findall("GDALRasterAttributeTable/FieldDefn")
    texts = [i for i, field in enumerate(fields) if field.findtext("Type") == "2"]
    named = [i for i in texts if fields[i].findtext("Usage") == _NAME_COLUMN] or texts
    values = [i for i, field in enumerate(fields) if field.findtext("Name", "").lower() == "value"]
    for row in band.iterfind("GDALRasterAttributeTable/Row") if named else ():
        code = row[values[0]].text if values else row.get("index")
        names.setdefault(int(float(code or 0)), row[named[0]].text or "")
    return names
