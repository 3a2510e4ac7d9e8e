"""The fenced blocks of the README and the manual, run on small files with the names that they use.

A page's blocks run in order, in a folder of its own. One that cannot run here is only parsed.
"""

import ast
import inspect
import re
import shlex
import shutil
from contextlib import chdir
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import typer
from sklearn.ensemble import RandomForestClassifier

import tesela
from tesela.cli.app import app
from tesela.settings import Settings
from tests.files import block, centre, write_raster, write_vector
from tests.scene.made import L2A, SIDE, reflectance, write_safe

matplotlib.use("agg")

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MAKEFILE = (ROOT / "Makefile").read_text("utf-8")
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
NOT_HERE = re.compile(r"://|cuda|configs/|import \w+Cluster")  # servers, GPUs and downloads
OTHER_PROGRAMS = {"cd", "conda", "dask", "git", "pip"}

BANDS = ["blue", "green", "red", "nir"]
PIXELS = reflectance([band for band in L2A if band[2] in BANDS]).astype("float32")
STRIPES = np.tile(np.arange(SIDE) // 20 + 1, (SIDE, 1)).astype("uint8")
CLASSES = ["crop", "forest", "water"]


def blocks(page, *languages):
    """A fence with no language holds commands if it starts with one."""
    return [
        text
        for language, text in FENCE.findall(page.read_text("utf-8"))
        if (language or ("sh" if text.startswith("tesela ") else "text")) in languages
    ]


def pages_with(*languages):
    pages = [page for page in PAGES if not languages or blocks(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def write_images():
    for name in ("image.tif", "scene.tif"):
        write_raster(name, PIXELS, BANDS)
    for number, band in enumerate(PIXELS[:3], 2):
        write_raster(f"b{number}.tif", (band * 10_000).astype("uint16"))
    write_raster("srtm.tif", np.tile(np.arange(2 * SIDE, dtype="int16"), (SIDE, 1)))
    write_safe("scene.SAFE"), write_safe("east.SAFE", shift=SIDE)
    for name in ("north", "south", "west"):
        shutil.copytree("scene.SAFE", f"{name}.SAFE")
    for name in ("scene", "S2B_MSIL2A_20220413", "scenes/west"):
        shutil.make_archive(name, "zip", base_dir="scene.SAFE")
    for name in ("east", "scenes/east"):
        shutil.make_archive(name, "zip", base_dir="east.SAFE")


def write_labels():
    def fields(*tops):
        return [block(x, y, x + 5, y + 5) for y in tops for x in (7, 27, 47)]

    for name in ("fields", "labels", "north", "south"):
        write_vector(f"{name}.gpkg", fields(2, 20, 50), **{"class": CLASSES * 3})
    write_vector("park.gpkg", [block(10, 10, 50, 50)], name=["park"])
    write_vector("checked.gpkg", fields(35), **{"class": CLASSES})
    points = [centre(x, y) for y in range(30, 45, 3) for x in (9, 29, 49)]
    write_vector("points.gpkg", points, **{"class": CLASSES * 5})
    table = pd.DataFrame([(p.x, p.y) for p in points], columns=["x", "y"])
    for name in ("points", "south"):
        table.assign(**{"class": CLASSES * 5}).to_csv(f"{name}.csv", index=False)
    write_vector("plots.gpkg", fields(2, 20, 50), biomass=[10.5, 80.5, 0.5] * 3)
    write_vector("other_plots.gpkg", points, biomass=[12.5, 75.5, 1.5] * 5)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("inputs")):
        write_images(), write_labels()
    return folder


@pytest.fixture(scope="module")
def results(inputs, tmp_path_factory):
    """What a page takes for granted from an earlier one."""
    with chdir(folder := tmp_path_factory.mktemp("results")):
        model = tesela.train(inputs / "image.tif", inputs / "fields.gpkg", set={"trees": 3}, cv=0)
        model.save("model.tesela")
        tesela.classify(inputs / "image.tif", model, "map.tif", probabilities="probabilities.tif")
        for name in ("a", "2015"):
            shutil.copy("map.tif", f"{name}.tif")
        for name in ("b", "2025"):
            write_raster(f"{name}.tif", np.roll(STRIPES, 10, axis=1))
        job = "{image: image.tif, labels: fields.gpkg, model: model.tesela, map: map.tif}"
        Path("job.yaml").write_text(job)
    return folder


@pytest.fixture
def run(cli, inputs, here):
    shutil.copytree(inputs, here, dirs_exist_ok=True)

    def run(*words):
        status, _, errors = cli("", *words, *cheaply(words))
        assert status == 0, f"tesela {shlex.join(words)}\n{errors}"

    return run


def cheaply(words):
    """Further flags. Pages show other ways to make one output, so they may replace it."""
    if words[0] in ("doctor", "schema") or words[0].startswith("-"):
        return []
    if words[0] not in ("train", "run"):
        return ["--overwrite"]
    flags = ["--overwrite", "--cv", "2", "--no-diagnose"]
    if "auto" in words:
        return [*flags, "--search-time", "0.01"]
    return flags if "--algorithm" in words else [*flags, "--set", "trees=3"]


class Parsed(BaseException):
    """The flags and settings are valid, and the job must go no further."""


def parse(cli, words):
    validate = Settings.of

    def stop(**values):
        raise Parsed(validate(**values))

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Parsed):
        patch.setattr(Settings, "of", stop)
        pytest.fail(cli("", *words)[2])


def expanded(word):
    return sorted(map(str, Path().glob(word))) if "*" in word and "=" not in word else [word]


@pages_with("sh")
def test_commands(page, run, cli, results, here):
    shutil.copytree(results, here, dirs_exist_ok=True)
    shutil.copytree(ROOT / "configs", "configs")
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        shutil.copy("points.gpkg", "more.gpkg")  # as if the reader had labelled the suggestions
        match shlex.split(line, comments=True):
            case ["tesela", *words] if NOT_HERE.search(shlex.join(words)):
                parse(cli, words)
            case ["tesela", *words]:
                run(*(each for word in words for each in expanded(word)))
            case ["make", target, *_]:
                assert re.search(rf"^[\w -]*\b{target}\b.*##", MAKEFILE, re.M)
            case ["python", script, *_]:
                assert script == "-m" or (ROOT / script).is_file()
            case [program, *_]:
                assert program in OTHER_PROGRAMS


@pages_with("yaml")
def test_configs(page, run, cli):
    for text in blocks(page, "yaml"):
        Path("job.yaml").write_text(text, "utf-8")
        if re.search("^image:", text, re.M) and not NOT_HERE.search(text):
            run("run", "job.yaml")
        else:
            parse(cli, ["run", "job.yaml"])


@pages_with("csv")
def test_legends(page, here):
    write_raster("map.tif", np.where(STRIPES == 1, 10, 80).astype("uint8"))
    for text in blocks(page, "csv"):
        Path("legend.csv").write_text(text, "utf-8")
        legend = tesela.smooth("map.tif", "named.tif", legend="legend.csv").legend
        assert [entry.name for entry in legend.classes] == list(pd.read_csv("legend.csv").name)


def check_calls(code):
    """Tesela has each function that is called, and it takes those arguments."""
    for call in (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)):
        owner, _, name = ast.unparse(call.func).partition(".")
        if owner == "tesela":
            keywords = {keyword.arg: None for keyword in call.keywords}
            bound = inspect.signature(getattr(tesela, name)).bind(*call.args, **keywords)
            assert set(bound.arguments.get("settings", ())) <= set(Settings.model_fields)


@pages_with("python")
def test_python(page, inputs, results, here):
    shutil.copytree(inputs, here, dirs_exist_ok=True)
    rows = PIXELS.reshape(len(BANDS), -1).T
    names = {
        "tesela": tesela,
        "model": tesela.load_model(results / "model.tesela"),
        "fitted": RandomForestClassifier(3, random_state=0).fit(rows, STRIPES.ravel()),
        "rows": rows,
    }
    for code in blocks(page, "python"):
        check_calls(code)
        if not NOT_HERE.search(code):
            exec(compile(code, page.name, "exec"), names)
    if page.stem == "python":
        assert names["found"].macro_f1 == names["search"].best_score_ == 1


def test_the_flags_in_the_text_exist():
    root = typer.main.get_command(app)
    options = [option for each in (root, *root.commands.values()) for option in each.params]
    flags = {flag for option in options for flag in (*option.opts, *option.secondary_opts)}
    for page in PAGES:
        spans = re.findall(r"`(?:tesela [^`]*?)?(--[^`]*)`", FENCE.sub("", page.read_text("utf-8")))
        assert set(re.findall(r"--[\w-]+", " ".join(spans))) <= flags | {"--help"}, page.name


def test_links_lead_to_files_and_headings():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in anchors, f"{page.name}: {file}#{anchor}"
