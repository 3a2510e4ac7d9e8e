"""Signatures and passwords reach the server, and nothing else."""

import logging
import subprocess
import sys
import traceback
import zipfile
from contextlib import chdir
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

import pytest
import rasterio.shutil

import tesela
from tesela.errors import LabelError
from tesela.paths import file_name
from tesela.redaction import redacted
from tests import private_server
from tests.files import STRIPE, standard_job, write_raster, write_vector
from tests.private_server import SECRET

FORMS = {
    "query": "http://{place}?se=2030-01-01T00:00:00Z&sig={secret}",
    "slash": "/vsicurl/http://{place}?sig=ab/{secret}",
    "user": "http://ann:{secret}@{place}",
    "options": "/vsicurl?max_retry=0&url=http%3A%2F%2F{quoted}%3Fsig%3D{secret}",
}
QUICK = "--algorithm gaussian-nb --cv 0"


@pytest.fixture(scope="module")
def serving(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    with chdir(folder):
        standard_job()
        write_vector("labels.fgb", **{"class": [1, 2, 3]})
        write_raster("map.tif", STRIPE.astype("uint8") + 1)
        Path("cut.tif").write_bytes(Path("image.tif").read_bytes()[:2000])
    command = [sys.executable, "-I", private_server.__file__, folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        yield int(server.stdout.readline())
        server.kill()


@pytest.fixture
def port(serving, here, monkeypatch):
    standard_job()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return serving


def signed(port, name, form="query"):
    place = f"127.0.0.1:{port}/{uuid4().hex}/{name}"  # GDAL remembers URLs
    return FORMS[form].format(place=place, quoted=quote(place, safe=""), secret=SECRET)


def everything_written():
    for path in filter(Path.is_file, Path().rglob("*")):
        yield path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from map(archive.read, archive.namelist())


def whole_chain(error):
    """With the contexts that a traceback hides."""
    while error:
        yield repr(error) + "".join(traceback.format_exception_only(error))
        error = error.__cause__ or error.__context__


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Cannot read https://h/a.tif?x=1&sig=S: 404.", "Cannot read https://h/a.tif?***: 404."),
        ("'s3://b/a.tif?S' (ftp://ann:p@ss@h/a)", "'s3://b/a.tif?***' (ftp://***@h/a)"),
        (
            "http:/ann:S@h:80/a.tif and http://ann:S/S@h/a",
            "http:/***@h:80/a.tif and http://***@h/a",
        ),
        ("a.tif?sig=S, band 1: failed", "a.tif?***, band 1: failed"),
        (
            "/vsicurl?url=https%3A%2F%2Fa%3AS%40h%2Fa.tif%3Fs%3DS",
            "/vsicurl/https://***@h/a.tif?***",
        ),
        ("/vsicurl?header.Authorization=Bearer S&url=http://h/a", "/vsicurl/http://h/a?***"),
        ("PG:dbname=d password='S S' user=u", "PG:dbname=d password=*** user=u"),
        ("PG:dbname=d password=XX S' user=u", "PG:dbname=d password=*** user=u"),
        ("MSSQL:server=s;PWD={S S};x=1", "MSSQL:server=s;PWD=***;x=1"),
        ("OCI:ann/S@db", "OCI:***@db"),
        ("Did you mean 'a'? C:/a@b.tif, http://h:80/a@2x.tif", None),
    ],
)
def test_only_the_secrets_are_hidden(text, shown):
    assert redacted(text) == redacted(redacted(text)) == (shown or text)


@pytest.mark.parametrize("form", FORMS)
def test_a_signed_file_keeps_its_name(form):
    assert file_name(signed(1, "b04.tif", form)) == "b04.tif"


@pytest.mark.parametrize("form", FORMS)
def test_a_whole_job_on_signed_files_gives_nothing_away(cli, port, form, caplog):
    caplog.set_level(logging.DEBUG)
    image, labels = signed(port, "image.tif", form), signed(port, "labels.fgb", form)
    lines = [
        f"inspect {labels}",
        f"train {image} --labels {labels} --distance {labels} {QUICK} -o m",
        f"classify {image} --model m --distance {labels} --aoi {labels} -o map.tif",
        f"evaluate map.tif {image} --reference {labels} -o report",
    ]
    for line in lines:
        status, out, errors = cli(line)
        assert status == 0, errors
        assert SECRET not in out + errors
    assert SECRET not in caplog.text
    assert not any(SECRET.encode() in content for content in everything_written())


def test_a_secret_that_is_a_folder_of_the_url_reaches_no_output(cli, port):
    image, labels = (f"http://127.0.0.1:{port}/{SECRET}/{n}" for n in ("image.tif", "labels.fgb"))
    for line in (
        f"train {image} --labels {labels} {QUICK} -o m",
        f"classify {image} --model m -o map.tif",
        f"evaluate map.tif {image} --reference {labels} -o report",
    ):
        assert cli(line)[0] == 0
    assert not any(SECRET.encode() in content for content in everything_written())


def test_maps_on_a_server_are_sampled_and_compared_without_their_signatures(cli, port):
    mapped, labels = f"/vsicurl/{signed(port, 'map.tif')}", signed(port, "labels.gpkg")
    for line in (
        f"sample {mapped} -o sample.gpkg",
        f"smooth {mapped} -o smooth.tif",
        f"compare {mapped} {mapped} -o change",
        f"compare {mapped} {mapped} --reference {labels} -o test",
        f"inspect {mapped} --labels {labels}",
    ):
        status, out, errors = cli(line)
        assert status == 0, errors
        assert SECRET not in out + errors
    assert not any(SECRET.encode() in content for content in everything_written())


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("key", "name"),
    [
        *[("image", name) for name in ("gone.tif", "cut.tif", "gone.json")],
        *[("labels", f"gone.{kind}") for kind in ("gpkg", "csv", "parquet")],
        ("labels", "image.tif"),
        ("legend", "gone.csv"),
        ("burn", "gone.gpkg"),
        ("seed", "a.tif"),
    ],
)
def test_errors_and_their_causes_give_nothing_away(port, form, key, name, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    job = {"image": "image.tif", "labels": "labels.gpkg", key: signed(port, name, form)}
    with pytest.raises(tesela.TeselaError) as caught:
        tesela.train(**job)
    assert SECRET not in "".join([*whole_chain(caught.value), caplog.text, *capfd.readouterr()])


def test_a_signature_inside_a_virtual_raster_stays_there(port, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    rasterio.shutil.copy("image.tif", "image.vrt", driver="VRT")
    source = f'"0">/vsicurl/{signed(port, "gone.tif").replace("&", "&amp;")}<'
    Path("image.vrt").write_text(Path("image.vrt").read_text().replace('"1">image.tif<', source))
    with pytest.raises(tesela.TeselaError) as caught:
        tesela.train("image.vrt", "labels.gpkg")
    assert SECRET not in "".join([*whole_chain(caught.value), caplog.text, *capfd.readouterr()])


def test_a_connection_string_keeps_its_password(port):
    database = f"PG:host=127.0.0.1 port={port} connect_timeout=2 password='a {SECRET}' dbname=d"
    with pytest.raises(LabelError, match=r"password=\*\*\* dbname") as caught:
        tesela.train("image.tif", database)
    assert SECRET not in "".join(whole_chain(caught.value))


def test_init_leaves_a_gap_for_the_signature(cli, port):
    image = f"/vsicurl/{signed(port, 'image.tif')}"
    status, _, errors = cli(f"init {image} --labels labels.gpkg")
    config = Path("tesela.yaml").read_text()
    assert (status, SECRET in config + errors, "in place of ***" in errors) == (0, False, True)
    assert "lacks its signature" in cli("run tesela.yaml")[2]
    Path("tesela.yaml").write_text(config.replace("***", f"sig={SECRET}"))
    assert cli(f"run tesela.yaml {QUICK}")[0] == 0


@pytest.mark.parametrize("form", FORMS)
def test_a_notebook_shows_no_secret(port, form):
    scene = tesela.open_scene(signed(port, "image.tif", form))
    model = tesela.train(scene, signed(port, "labels.fgb", form), algorithm="gaussian-nb", cv=0)
    summary = tesela.classify(scene, model, "map.tif")
    found = tesela.evaluate("map.tif", signed(port, "labels.fgb", form))
    results = scene, model, summary, found, scene.to_xarray(), model.classify(scene)
    shown = repr((results, scene.bands, scene.paths)) + "".join(r._repr_html_() for r in results)
    assert SECRET not in shown
