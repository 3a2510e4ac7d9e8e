"""What the report says. The stripes' figures are worked out by hand from their 3 x 3 matrix."""

import numpy as np
import pytest

import tesela
from tesela.paths import file_name, without_folders
from tesela.report.wording import colour, percent
from tests.files import STRIPE, block, centre, striped, write_raster, write_vector
from tests.report.pages import (
    HOSTILE,
    NOT_PLACED,
    crowded_report,
    flawed_stripes,
    hostile_report,
    report,
    write_map,
)

pytestmark = [pytest.mark.usefixtures("here"), NOT_PLACED]


def points(*groups):
    """Each group is a class, a column and the rows of its points."""
    found = [(code, centre(column, row)) for code, column, rows in groups for row in rows]
    return write_vector("points.gpkg", [p for _, p in found], **{"class": [c for c, _ in found]})


def test_the_verdict_leads_with_macro_f1_and_the_worst_class():
    flawed_stripes()
    verdict = report().text("verdict")
    macro_f1 = (1200 / 1400 + 1600 / 1800 + 1) / 3
    assert verdict.startswith(f"1 Verdict Macro F1 {macro_f1:.3f} 95 % interval 0.")
    assert verdict.index("Worst class: water F1 0.857") < verdict.index("accuracy 91.7 %")
    assert "majority baseline of 33.3 %" in verdict
    assert "water mapped as forest: 100.0 % of the errors, and 25.0 % of that class" in verdict
    assert "Independence unknown" in verdict
    assert "No sampling design" in verdict


def test_rows_of_the_matrix_are_the_reference():
    flawed_stripes()
    tables = report().tables
    assert tables["counts"][1] == ["water", "600", "200", "0", "800"]
    assert tables["counts"][-1] == ["Total", "600", "1,000", "800", "2,400"]
    assert tables["by-row"][1] == ["water", "75.0", "25.0", "0"]
    forest = [cell.split()[0] for cell in tables["by-class"][2]]
    assert forest[:5] == ["forest", "800", "0.800", "1.000", "0.875"]
    assert forest[5:] == ["0.833", "0.889", "0.952", "0.800"]


def test_without_a_design_areas_are_only_counts():
    flawed_stripes()
    page = report()
    assert "pixel counts, and no estimate of true area" in page.text("areas")
    assert page.tables["area"][1] == ["water", "600", "6", "25.0 %", "33.3 %"]
    assert "tesela evaluate map.tif IMAGE..." in page.text("map")
    assert "bootstrap over the" in page.text("method")


def test_a_design_weights_the_matrix_and_estimates_areas():
    """Half the samples of the 10 ha mapped as forest are water: 5 ha, give or take 1.96 * 10/6."""
    flawed_stripes()
    ten = range(20, 30)
    points((1, 5, ten), (1, 5, range(5)), (2, 25, range(5)), (3, 45, ten))
    page = report(reference="points.gpkg", design="stratified")
    assert page.tables["area"][1][:3] == ["water", "11", "± 3.27"]
    assert page.tables["by-row"][1] == ["water", "54.5", "45.5", "0"]
    assert page.tables["counts"][1] == ["water", "10", "5", "0", "15"]
    assert page.tables["strata"][2] == ["forest", "41.7 %", "10", "10"]
    assert page.tables["area"][3][2] == "± 0"
    assert "figures exact: urban." in page.text("verdict")
    assert "forest has 5, urban has 10, water has 15" in page.text("verdict")


def test_what_is_undefined_or_unknown_is_never_zero():
    flawed_stripes()
    points((1, 5, range(20, 30)), (2, 25, range(10)), (2, 45, [0]))
    page = report(reference="points.gpkg", design="stratified")
    assert "Standard errors unknown" in page.text("verdict")
    assert page.tables["by-class"][3][:4] == ["urban", "0", "0.000 unknown", "n/a"]
    assert page.tables["by-row"][3] == ["urban", "n/a", "n/a", "n/a"]
    assert page.tables["area"][1][2] == "unknown"


def test_a_biased_sample_is_called_so_once():
    flawed_stripes()
    points((1, 5, range(10, 40)), (1, 6, range(10, 40)), (2, 25, [1]), (3, 45, [1]))
    verdict = report(reference="points.gpkg").text("verdict")
    assert "with care: sampling bias" in verdict
    assert verdict.count("water is 25% of the map") == 1


def test_a_map_of_ours_tells_how_it_was_trained():
    write_raster("image.tif", striped())
    patches = [block(x, y, x + 8, y + 8) for x, y in [(2, 2), (2, 30), (22, 2), (22, 30), (42, 2)]]
    write_vector("labels.gpkg", patches, **{"class": ["a", "a", "b", "b", "lone"]})
    model = tesela.train("image.tif", "labels.gpkg", algorithm="gaussian-nb")
    tesela.classify(
        "image.tif", model, "map.tif", probabilities="chances.tif", threshold={"b": 0.3}
    )
    page = report(reference="labels.gpkg", image="image.tif", probabilities="chances.tif")
    order = "verdict map matrix classes curves areas signatures errors learning method"
    assert page.sections == order.split()
    assert page.text("verdict").count("320 of the 320 reference samples were training") == 1
    assert "gaussian-nb, trained on 320" in page.text("method")
    assert "b where its probability reaches 0.3" in page.text("method")
    assert "two separate polygons: lone." in page.text("method")
    assert page.tables["validation"][0][1:] == ["Spatial folds", "Random split optimistic"]
    assert "Macro ROC AUC 0.5 for chance, 1 at best.1.000" in page.text("curves")


def test_names_stay_text_and_nothing_is_fetched():
    page = hostile_report()
    assert [row[0] for row in page.tables["by-class"][1:]] == list(HOSTILE.values())
    assert not {"script", "link", "iframe"} & {tag for tag, _ in page.tags}
    attributes = [item for _, found in page.tags for item in found.items()]
    assert not [key for key, _ in attributes if key.startswith("on")]
    links = [value for key, value in attributes if key in ("src", "href")]
    assert links
    assert all(link.startswith(("data:image/", "#")) for link in links)
    assert "url(" not in page.html


def test_no_folder_is_named(here):
    (folder := here / "secret client").mkdir()
    write_map(folder / "map.tif", STRIPE.astype("uint8"), nodata=2)
    write_raster(folder / "truth.tif", STRIPE.astype("uint8"))
    page = report(
        folder / "map.tif", folder / "truth.tif", write_raster(folder / "a.tif", striped())
    )
    assert "truth.tif: samples left out for want of data in map.tif: 800." in page.text("verdict")
    assert "secret" not in page.html


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("https://me:word@example.com/a/map.tif?token=a/b.c", "map.tif"),
        ("/vsicurl/https://example.com/map.tif?sig=1", "map.tif"),
        ("/home/me/my work/map.tif", "map.tif"),
        (r"C:\my work\map.tif", "map.tif"),
        ("../work/map.tif", "map.tif"),
    ],
)
def test_even_an_unknown_path_in_a_note_is_shortened(path, name):
    assert file_name(path) == name
    note = "Shrub/Scrub has no data in {}: 3."
    assert without_folders(note.format(path), []) == note.format(name)


def test_small_words():
    assert file_name("PG:host=db password=word") == "PG"
    assert colour("red;background:url(x)") == "#808080"
    shares = [percent(share).split()[0] for share in (0, 1e-6, 0.99999, 1, None)]
    assert shares == ["0.0", "<0.1", ">99.9", "100.0", "n/a"]


@pytest.mark.parametrize(("classes", "bands", "rows"), [(2, 1, 2), (14, 200, 14), (300, 4, 21)])
def test_any_number_of_classes_and_bands_makes_a_small_page(classes, bands, rows):
    page = crowded_report(classes, bands)
    _, *body, total = page.tables["counts"]
    assert len(body) == rows
    assert len({row[0] for row in body}) == rows
    assert total[-1] == "8,100"
    assert "signatures" in page.sections
    assert page.path.stat().st_size < 2e6


def test_a_map_of_one_class_has_a_report():
    write_raster("map.tif", np.ones((4, 4), "uint8"))
    page = report(reference="map.tif")
    assert "agrees with every sample" in page.text("verdict")
    assert [row[1] for row in page.tables["overall"] if row[0].startswith("Kappa")] == ["n/a"]
