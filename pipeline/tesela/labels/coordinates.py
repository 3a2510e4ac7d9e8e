"""Turn a table of text into features, by its columns of coordinates or of geometries."""

import re
from collections.abc import Collection, Iterable

import geopandas
import numpy as np
import pandas as pd
import shapely
from pyproj.exceptions import CRSError

from tesela.errors import LabelError, some
from tesela.labels.numbers import decimal_mark, plain_digits, read_degrees, read_numbers
from tesela.legend import name_key

NEEDS = "columns of coordinates: longitude and latitude, x and y, easting and northing, or WKT"
_GEOMETRY = re.compile(r"\.geo|(the.?|wkt.?)?geom(etry)?(.?wkt)?|wkt|geojson")
_DEGREES = (
    "lon|long|lng|longitud[eo]?|longitudine|länge(ngrad)?",
    "lat|latitud[eo]?|latitudine|breite(ngrad)?",
)
_METRES = ("easting|east|este|rechtswert", "northing|north|norte|hochwert")
_AXES = (_DEGREES, _METRES, ("x", "y"), ("e", "n"))
_FILLER = (
    r"[\W_]*(?:(?:point|gps|utm(?:.?\d\d?[ns]?)?|coord(?:inate|enada)?s?|decimal|dd|deg(?:rees)?|"
    r"wgs.?84|(?<![a-z])m(?![a-z])|cent(?:er|re|roid)|plot)[\W_]*)*"
)
_NAMES = [[re.compile(rf"{_FILLER}(?:{a}){_FILLER}(?:[(\[].*[)\]])?") for a in p] for p in _AXES]
_MISSING = ("", "NA", "N/A", "#N/A", "NULL", "NaN", "nan")  # as R, Excel and SQL write it
_CRS_CODE = r'^(?:SRID=|.*"EPSG:+)([0-9]+)'


def coordinate_columns(columns: Collection[str]) -> list[str]:
    """Those that hold geometries, or one of a pair of coordinates."""
    pairs = _pairs(columns)
    return _matching(_GEOMETRY, columns) + [c for xs, ys, _ in pairs for c in (*xs, *ys)]


def is_header(cells: list[str]) -> bool:
    return bool(coordinate_columns(cells))


def as_features(table: pd.DataFrame, path: str, is_projected: bool) -> geopandas.GeoDataFrame:
    """Geometries come first, then degrees, unless the user's CRS `is_projected`."""
    places = coordinate_columns(table.columns)
    first = plain_digits(table.iloc[0])
    if (table.iloc[0][places] != "").any() and not first.str.contains("[0-9]").any():
        table = table.iloc[1:]  # a row of units
    text = {column: plain_digits(table[column]) for column in places}
    filled = [column for column in places if text[column].str.contains("[0-9]").any()]
    pairs = sorted(_pairs(filled), key=lambda pair: pair[2] and is_projected)
    shapes, mark = _matching(_GEOMETRY, filled), None
    if shapes and not (pairs and _parse(table[shapes[0]]).isna().all()):
        geometry = _geometries(table[_only(shapes, path)], path)
    elif pairs:
        xs, ys, are_degrees = pairs[0]
        x, y = _only(xs, path), _only(ys, path)
        geometry, mark = _points(
            table[[x, y]], text[x], text[y], are_degrees and not is_projected, path
        )
    else:
        raise LabelError(f"No row of {path} has coordinates in the columns {some(places)}.")
    columns = {c: _typed(table[c], mark) for c in table if c not in places}
    return geopandas.GeoDataFrame(columns, index=table.index, geometry=geometry)


def _pairs(columns: Collection[str]) -> list[tuple[list[str], list[str], bool]]:
    """For each kind of pair, its x columns, its y columns, and whether they are degrees."""
    found = [(_matching(x, columns), _matching(y, columns), x is _NAMES[0][0]) for x, y in _NAMES]
    return [pair for pair in found if pair[0] and pair[1]]


def _matching(pattern: re.Pattern[str], columns: Iterable[str]) -> list[str]:
    return [c for c in columns if len(c) < 80 and pattern.fullmatch(name_key(c))]


def _only(columns: list[str], path: str) -> str:
    if len(columns) > 1:
        raise LabelError(f"{path} has the same coordinate twice: {some(columns)}. Keep one column.")
    return columns[0]


def _points(
    cells: pd.DataFrame, x: pd.Series, y: pd.Series, are_degrees: bool, path: str
) -> tuple[geopandas.GeoSeries, str | None]:
    """The points, and the decimal mark that they show."""
    both = pd.concat([x, y], ignore_index=True)
    mark = decimal_mark(both)
    east, north = read_degrees(x, "EW"), read_degrees(y, "NS")
    on_earth = (east.abs() <= 360) & (north.abs() <= 90)
    too_large = (east.abs() > 360) | (north.abs() > 90)
    if on_earth.any() and (are_degrees or not too_large.any()):
        marks = [each for each in ".," if both.str.contains(each, regex=False).any()]
        mark = marks[0] if len(marks) == 1 else None
        east, north = east.where(east.abs() <= 360), north.where(north.abs() <= 90)
        fault = "no angle on the Earth. Write degrees like -15.25 or 15°15'00\"W"
    else:
        east, north = read_numbers(x, mark), read_numbers(y, mark)
        fault = "no number, or can be read in two ways. Write it like 512345.5"
    for column, text, numbers in zip(cells, (x, y), (east, north), strict=True):
        _refuse(cells[column], numbers.isna() & (text != ""), fault, path)
    points = np.where(east.notna() & north.notna(), shapely.points(east, north), np.array(None))
    return geopandas.GeoSeries(points, cells.index, "EPSG:4326" if are_degrees else None), mark


def _geometries(cells: pd.Series, path: str) -> geopandas.GeoSeries:
    shapes = _parse(cells)
    fault = "neither WKT nor GeoJSON. Write it like POINT (15.25 45.5)"
    _refuse(cells, shapes.isna() & (plain_digits(cells) != ""), fault, path)
    named = cells[cells.str.contains("SRID=|EPSG:")].str.extract(_CRS_CODE)[0].dropna()
    if named.empty:
        return shapes.set_crs("EPSG:4326") if cells.str.startswith("{").any() else shapes
    _refuse(cells[named.index], named != named.iloc[0], "in another CRS. Use one for all", path)
    try:
        return shapes.set_crs(f"EPSG:{named.iloc[0]}")
    except CRSError:
        raise LabelError(f"{path} names the unknown CRS {named.iloc[0]}. Correct it.") from None


def _parse(cells: pd.Series) -> geopandas.GeoSeries:
    text = cells.str.replace("^SRID=[0-9]+;", "", regex=True).to_numpy(object)
    is_json = cells.str.startswith("{").to_numpy(bool)
    shapes = np.empty(len(text), object)
    shapes[is_json] = shapely.from_geojson(text[is_json], on_invalid="ignore")
    shapes[~is_json] = shapely.from_wkt(text[~is_json], on_invalid="fix")
    return geopandas.GeoSeries(shapes, cells.index)


def _refuse(cells: pd.Series, is_bad: pd.Series, fault: str, path: str) -> None:
    if len(bad := cells[is_bad]):
        more = f" Rows like it: {some(bad.index[1:])}." if len(bad) > 1 else ""
        raise LabelError(
            f"In row {bad.index[0]} of {path}, {cells.name} is '{bad.iloc[0][:60]}', which is "
            f"{fault}.{more}"
        )


def _typed(cells: pd.Series, mark: str | None) -> pd.Series:
    """Numbers if every filled cell holds one, or else text."""
    text = plain_digits(cells)
    numbers = read_numbers(text, mark)
    if numbers.notna().any() and (numbers.notna() | (text == "")).all():
        return numbers
    codes = numbers[text.str.contains(",") & (numbers % 1 == 0)]  # 10,0 beside a footnote
    cells = cells.mask(cells.index.isin(codes.index), codes.map("{:.0f}".format))
    return cells.mask(cells.isin(_MISSING))
