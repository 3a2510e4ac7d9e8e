"""The same three labelled points, in every form that people keep them."""

import json
import zipfile
from pathlib import Path

import geopandas
import numpy as np
import openpyxl
import pandas as pd
import pytest
import shapely
from rasterio.features import rasterize
from rasterio.windows import Window

import tesela
from tesela.errors import LabelError
from tesela.labels.fields import candidate_fields, choose_field
from tesela.labels.opening import open_labels
from tesela.labels.reading import read_features
from tests.files import (
    COLUMNS,
    CRS,
    ROWS,
    STRIPE,
    TRANSFORM,
    block,
    centre,
    striped,
    write_raster,
    write_vector,
)

pytestmark = pytest.mark.usefixtures("here")

EXPECTED = [(5, 5, "forest"), (6, 25, "água"), (7, 45, "town")]
NAMES = [name for _, _, name in EXPECTED]
POINTS = geopandas.GeoSeries([centre(column, row) for row, column, _ in EXPECTED], crs=CRS)
DEGREES = POINTS.to_crs(4326)


def opened(path, **options):
    grid = tesela.open_scene(write_raster("image.tif", striped())).grid
    return open_labels(str(path), grid, **options)


def marked(path, **options):
    labels = opened(path, **options)
    marks = labels.marks(Window(0, 0, COLUMNS, ROWS))
    name = {entry.code: entry.name for entry in labels.legend.classes}
    return sorted(zip(marks.row, marks.column, map(name.get, marks.code), strict=True))


def write(name, text):
    Path(name).write_bytes(text.encode())
    return name


def rows(pattern, mark=".", end="\n"):
    """A line for each point."""
    lines = []
    for index, (name, metres, degrees) in enumerate(zip(NAMES, POINTS, DEGREES, strict=True)):
        numbers = {"x": metres.x, "y": metres.y, "lon": degrees.x, "lat": degrees.y}
        texts = {key: str(value).replace(".", mark) for key, value in numbers.items()}
        lines.append(pattern.format(i=index + 1, name=name, **texts) + end)
    return "".join(lines)


TABLES = {
    "plain": "lon,lat,class\n" + rows("{lon},{lat},{name}"),
    "european": "\ufeffLatitude ; Longitude ;Klasse\r\n" + rows("{lat};{lon};{name}", ",", "\r\n"),
    "quoted commas": "X,Y,type\n" + rows('"{x}","{y}",{name}', ","),
    "tabs": "Easting (m)\tNorthing (m)\tcover\n" + rows("{x}\t{y}\t{name}"),
    "spaces": "x y class\n" + rows("{x}  {y} {name}"),
    "title": "Plots, 2024;;\n\n;POINT_X;POINT_Y;;label;\n" + rows(";{x};{y};;{name};\n;;;;;"),
    "units and total": "class,lon,lat\n,deg,deg\n" + rows("{name},{lon},{lat}") + "Total,45,135",
    "merged header": "Class;Place;\n;E;N\n" + rows("{name};{x};{y}"),
    "a class called y": "lon,lat,y\n" + rows("{lon},{lat},{name}"),
    "serial names": "name,x,y,type,notes\n" + rows("P{i},{x},{y},{name},dry"),
    "from r": '"","x","y","class"\n' + rows('"{i}",{x},{y},"{name}"') + '"4",500005,4999995,NA',
    "wkt": "WKT,class\n" + rows('"POINT ({x} {y})",{name}'),
    "ewkt": "geom,class\n" + rows("SRID=32633;POINT({x} {y}),{name}"),
    "earth engine": "system:index,landcover,.geo\n"
    + rows('{i}_0,{name},"{{""type"":""Point"",""coordinates"":[{lon},{lat}]}}"'),
    "earth engine without geometries": "class,longitude,latitude,.geo\n"
    + rows('{name},{lon},{lat},"{{""type"":""MultiPoint"",""coordinates"":[]}}"'),
    "thousands": "x;y;class\n500.055;4.999.945;forest\n500.255;4.999.935;água\n"
    "500 455,0;4 999 925;town",
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_of_points_is_read_as_people_save_it(form):
    assert marked(write("a.csv", TABLES[form])) == EXPECTED


@pytest.mark.parametrize(
    ("lon", "lat", "expected"),
    [
        ("15°15'00\"W", "45°30'36\"N", (-15.25, 45.51)),
        ("E 15 15,6", "S 45 30", (15.26, -45.5)),
        ("\u221215,250", "45.5°", (-15.25, 45.5)),
        ("-0:30:00", "1e1", (-0.5, 10)),
    ],
)
def test_angles_are_read_in_degrees_minutes_and_seconds(lon, lat, expected):
    frame = read_features(write("a.csv", f"lon;lat\n{lon};{lat}"))
    assert frame.geometry[0].coords[0] == pytest.approx(expected)
    assert frame.crs.to_epsg() == 4326


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("Title\nlon,lat,class\n15,45,a\n\n15,4O.1,b", "row 5 of a.csv, lat is '4O.1'"),
        ("lon;lat;class\n15,1;45,1;a\n15.001.234;45,1;b", "row 3 of a.csv, lon is '15.001.234'"),
        ("lon,lat,class\n15,45,a\n15,451,b", "row 3 of a.csv, lat is '451'"),
        ("lon,lat,class\n15,45,a\n15N,45E,b", "lon is '15N'"),
        ('x,y,class\n"530,100","180,200",a', "row 2 of a.csv, x is '530,100'.*two ways"),
        ("lon,lat,class\n15,001,45,152,a", "Row 2 of a.csv has 5 cells"),
        ('lon,lat,class\n15,45,"a\n15,45,b', "row 2 of a.csv, a quote"),
        ("wkt,class\nPOINT (1),a", r"row 2 of a.csv, wkt is 'POINT \(1\)'"),
        ("lon,Longitude,lat,class\n1,2,3,a", "twice: lon, Longitude"),
        ('x,y,class\n500055,4999945,1\n500055,4999945,"1,200"', "codes, but also 1,200"),
        ("place,class\n1,a", "no header.*longitude and latitude"),
        ("lon,lat,class\n", "no rows"),
        ("lon,lat\n15.001,45.152", "no column of classes"),
        ("id,lon,lat,class\n1,15.001,45.152,", "'class' of a.csv is empty"),
        ("lon,lat,class\n" + rows("{lat},{lon},{name}"), "swapped"),
        ("lon,lat,class\n" + rows("{x},{y},{name}"), "EPSG:4326.*--labels-crs"),
    ],
)
def test_a_faulty_table_is_refused_with_its_row_and_value(text, fault):
    with pytest.raises(LabelError, match=fault):
        opened(write("a.csv", text))


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"field": "kind"}, "no column of classes. Add one"),
        ({"field": "height", "is_quantity": True}, "no column of values. Add one"),
        ({"layer": "plots"}, "no layer 'plots'. It has no layers to choose from"),
    ],
)
def test_a_file_of_bare_points_offers_no_empty_choice(options, fault):
    with pytest.raises(LabelError, match=fault):
        opened(write("a.kml", f"<kml>{rows('<Placemark>' + POINT)}</kml>"), **options)


def test_text_that_is_not_utf8_is_refused_with_the_remedy():
    Path("a.csv").write_bytes(TABLES["plain"].encode("cp1252"))
    with pytest.raises(LabelError, match=r"line 3.*CSV UTF-8"):
        opened("a.csv")


def test_a_projected_crs_picks_the_projected_columns():
    write("a.csv", "lon,lat,x,y,class\n" + rows("{lon},{lat},{x},{y},{name}"))
    write("b.csv", "lon,lat,class\n" + rows("{x},{y},{name}"))
    assert marked("a.csv") == marked("a.csv", crs=CRS) == marked("b.csv", crs=CRS) == EXPECTED


def test_rows_without_coordinates_are_counted_and_make_no_class():
    text = "class;x;y\n" + rows("{i}0,0;{x};{y}", ",") + "10;;\n20;NA;5\nSource: a survey\n"
    labels = opened(write("a.csv", text))
    assert labels.legend.codes.tolist() == [10, 20, 30]
    assert "missing coordinates or an empty geometry: 3." in "".join(labels.notes())


def test_coordinates_and_measurements_are_no_candidates_for_the_class():
    write_vector("a.gpkg", POINTS, x=[1, 2, 3], y=[1, 2, 3], soil=[1, 1, 2], crop=NAMES)
    assert candidate_fields(read_features("a.gpkg")) == ["crop", "soil"]
    write("a.csv", "x;y;ndvi;soil;owner\n" + rows("{x};{y};0,{i};{i};me", ","))
    with pytest.raises(LabelError, match=r"Give --field: soil, owner\.$"):
        opened("a.csv")


def test_a_workbook_gives_its_one_sheet_of_points_or_asks_which():
    book = openpyxl.Workbook()
    book.active.append(["About these plots"])
    sheet = book.create_sheet("Plots")
    for row in (["Survey"], [], [None, " Lon ", "Lat", "class"]):
        sheet.append(row)
    for name, point in zip(NAMES, DEGREES, strict=True):
        sheet.append([None, point.x, str(point.y).replace(".", ","), name])
    book.save("a.xlsx")
    assert marked("a.xlsx") == EXPECTED
    book.copy_worksheet(sheet)["B5"] = "here"
    book.save("a.xlsx")
    assert marked("a.xlsx", layer="plots") == EXPECTED
    with pytest.raises(LabelError, match=r"Plots, Plots Copy.*--layer"):
        opened("a.xlsx")
    with pytest.raises(LabelError, match=r"row 5 of a\.xlsx, Lon is 'here'"):
        opened("a.xlsx", layer="Plots Copy")


@pytest.mark.parametrize("folder", ["", "mis datos/año/"])
def test_a_zipped_shapefile_is_found_among_litter(folder):
    write_vector("a.shp", POINTS, to_crs=3035, name=NAMES)
    with zipfile.ZipFile("labels.zip", "w") as archive:
        for part in Path().glob("a.*"):
            archive.write(part, folder + part.name)
            archive.writestr(f"__MACOSX/{folder}._{part.name}", b"\0\5\26\7")
    assert marked("labels.zip") == EXPECTED
    with zipfile.ZipFile("labels.zip", "a") as archive:
        for part in Path().glob("a.*"):
            archive.write(part, "other" + part.suffix)
    assert marked("labels.zip", layer="other") == EXPECTED
    with pytest.raises(LabelError, match="several layers"):
        opened("labels.zip")


def test_one_layer_of_several_is_chosen_by_name():
    frame = geopandas.GeoDataFrame({"class": NAMES}, geometry=POINTS)
    frame.to_file("a.gpkg", layer="training")
    frame[:1].to_file("a.gpkg", layer="test")
    assert marked("a.gpkg", layer="Training") == EXPECTED
    with pytest.raises(LabelError, match="Did you mean 'training'"):
        opened("a.gpkg", layer="trainig")


def test_geoparquet_is_read_whatever_its_index_and_types():
    columns = {"class": pd.Categorical(NAMES), "tags": [[1], [2], []], "centre": POINTS}
    frame = geopandas.GeoDataFrame(columns, geometry=DEGREES)
    frame.set_axis([9, 4, 4]).to_parquet("a.parquet", write_covering_bbox=True)
    frame.set_index("class").to_parquet("b.parquet")
    assert marked("a.parquet") == marked("b.parquet") == EXPECTED


def kml(body):
    return (
        '<?xml version="1.0" encoding="UTF-8"?><kml xmlns="http://www.opengis.net/kml/2.2">'
        f"<Document><name>a.kml</name><Folder><name>Places</name>{body}</Folder></Document></kml>"
    )


POINT = "<Point><coordinates>\n\t{lon}, {lat},0 </coordinates></Point></Placemark>"
IN_FOLDER = "<Folder><name>{name}</name><Placemark><name>"
PLACEMARKS = {
    "name": "<Placemark><name>{name}</name><description>seen {i}x</description>" + POINT,
    "data": "<Placemark><name>P{i}</name><ExtendedData><Data name='class'><value>{name}</value>"
    "</Data></ExtendedData>" + POINT,
    "folders": IN_FOLDER + "Untitled Placemark</name>" + POINT + "</Folder>",
    "folders of numbered names": IN_FOLDER + "{name} {i}</name>" + POINT + "</Folder>",
}


@pytest.mark.parametrize("form", PLACEMARKS)
def test_kml_has_its_class_in_a_name_in_data_or_in_folders(form):
    write("a.kml", kml(rows(PLACEMARKS[form])))
    with zipfile.ZipFile("a.kmz", "w") as archive:
        archive.write("a.kml", "doc.kml")
    assert marked("a.kml") == marked("a.kmz") == EXPECTED


def test_kml_written_by_gdal_keeps_holes_parts_and_attributes():
    shapes = [block(0, 0, 9, 9) - block(2, 2, 5, 5), block(20, 0, 22, 2) | block(30, 0, 33, 3)]
    frame = geopandas.GeoDataFrame({"code": [7, 300]}, geometry=shapes, crs=CRS)
    frame.to_crs(4326).to_file("a.kml", driver="KML")
    assert pd.Series(name for *_, name in marked("a.kml")).value_counts().to_dict() == {
        "7": 81 - 9,
        "300": 4 + 9,
    }


def test_a_kml_folder_is_a_layer_and_faulty_coordinates_are_named():
    assert marked(write("a.kml", kml(rows(PLACEMARKS["folders"]))), layer="town") == EXPECTED[2:]
    with pytest.raises(LabelError, match=r"Placemark 1 \('forest'\).*decimal points"):
        opened(write("a.kml", kml(rows(PLACEMARKS["name"], ","))))
    with pytest.raises(LabelError, match="Save it as UTF-8"):
        opened(write("a.kml", kml("").replace("UTF-8", "Shift_JIS")))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "kml", "kmz", "zip", "parquet", "geojson"])
def test_a_missing_or_damaged_file_gets_a_message(suffix):
    with pytest.raises(LabelError, match="No such file"):
        opened(f"a.{suffix}")
    with pytest.raises(LabelError, match=f"a.{suffix}"):
        opened(write(f"a.{suffix}", "<html>Sign in"))


def test_a_drawn_sample_gives_the_same_estimates_in_any_format(cli):
    write_raster("map.tif", np.uint8(np.where(np.arange(COLUMNS) < 7, 10, STRIPE + 1)))
    assert cli("sample map.tif --size 80 --min-per-class 10 -o a.gpkg")[0] == 0
    frame = geopandas.read_file("a.gpkg", layer="sample")
    frame["class"] = np.where(frame.index % 5, frame["stratum"], 2)
    frame.to_file("b.gpkg")
    frame.to_file("b.shp")
    as_text = frame["stratum_ha"].astype(str).str.replace(".", ",")
    frame.assign(stratum_ha=as_text).to_file("text.shp")
    table = pd.DataFrame(frame.assign(X=frame.geometry.x, Y=frame.geometry.y)).drop(
        columns="geometry"
    )
    table.to_csv("b.csv", sep=";", decimal=",", index=False)
    table.to_excel("b.xlsx")
    figures = []
    for index, name in enumerate(["b.gpkg", "b.shp", "text.shp", "b.csv", "b.xlsx"]):
        assert cli(f"evaluate map.tif --reference {name} -o {index}")[0] == 0
        metrics = json.loads(Path(f"{index}/metrics.json").read_text())
        figures.append([c[key] for c in metrics["classes"] for key in ("area_ha", "area_ha_ci95")])
    np.testing.assert_allclose(figures[1:], figures[:1] * 4, rtol=1e-9)


def test_small_polygons_label_the_pixels_that_gdal_burns():
    random = np.random.default_rng(0)
    cells = [(x, y) for x in range(0, COLUMNS, 4) for y in range(0, ROWS, 4)]
    corners = [random.uniform(0.1, 3.9, (3, 2)) + cell for cell in cells]
    shapes = [shapely.Polygon([TRANSFORM @ tuple(xy) for xy in each]) for each in corners]
    burnt = rasterize(zip(shapes, range(1, 151), strict=True), (ROWS, COLUMNS), transform=TRANSFORM)
    labels = opened(write_vector("a.gpkg", shapes, code=range(1, 151)), field="code")
    counts = np.bincount(labels.marks(Window(0, 0, COLUMNS, ROWS)).code)[1:]
    np.testing.assert_array_equal(counts, np.bincount(burnt.ravel(), minlength=151)[1:].clip(1))


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("amazon-landsat5/training_polygons.gpkg", "class"),
        ("leipzig-sentinel2/leipzig_points.gpkg", "land_cover"),
        ("slovenia-s2-timeseries/LULC.gpkg", "LULC_ID"),
        ("nc-landsat7/landsat96_polygons.shp", "id"),
        ("nc-landsat7/landsat96_points.shp", "id"),
        ("carolina-coast-sentinel2/rcr_landcover.shp", "Classvalue"),
    ],
)
def test_the_class_column_of_real_labels_is_found_in_every_format(shared, path, field):
    frame = read_features(str(shared / "data" / path))
    frame.to_csv("a.csv", sep=";", decimal=",", index=False)
    frame.to_parquet("a.parquet")
    frame.to_crs(4326).to_file("a.kml", driver="KML")
    for each in (frame, *map(read_features, ("a.csv", "a.parquet", "a.kml"))):
        assert choose_field(each, None, False, path) == field
        assert len(each) == len(frame)
