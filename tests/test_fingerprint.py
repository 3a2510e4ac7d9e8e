import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from tesela.fingerprint import fingerprint
from tesela.settings import Settings

pytestmark = pytest.mark.usefixtures("here")


def test_a_file_changes_its_fingerprint_even_if_it_keeps_its_size_and_date():
    Path("cube").mkdir()
    (path := Path("cube/a")).write_text("one")
    status, before = path.stat(), [fingerprint([name]) for name in (path, "cube")]
    assert before == [fingerprint([name]) for name in (path.absolute(), "./cube")]
    while os.name == "posix" and path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_text("two")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    if os.name != "posix":
        path.write_text("three")
    assert not set(before) & {fingerprint([name]) for name in (path, "cube")}


def test_a_member_of_an_archive_is_known_by_the_archive():
    found = set()
    for text in ("one", "three"):
        with zipfile.ZipFile("a.zip", "w") as archive:
            archive.writestr("b.tif", text)
        found |= {fingerprint([name]) for name in ("/vsizip/{a.zip}/b.tif", "/vsizip/a.zip/b.tif")}
    assert len(found - {None}) == 2


def test_settings_that_differ_have_different_fingerprints():
    zeros = np.zeros(4, "u1")
    values = [None, 1, 1.0, "1", [1], [[1]], ["a", "b"], ["ab"], {"a": 1}, {"a": 2}, zeros]
    values += [zeros + 1, zeros.view("i1"), zeros.reshape(2, 2), Settings(), Settings(seed=9)]
    assert len({fingerprint([], value) for value in values} - {None}) == len(values)


def test_another_process_finds_the_same_fingerprint():
    code = "from tesela.fingerprint import *; print(fingerprint([], {'a', 'b', 'c', 'd'}))"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    found = subprocess.check_output([sys.executable, "-c", code], text=True, env=environment)
    assert found.strip() == fingerprint([], set("dcba"))


def test_what_could_change_unseen_has_no_fingerprint():
    for name in ("http://127.0.0.1/a.tif", "/vsimem/a.tif", "/vsizip//vsimem/a.zip/b", "PG:x=y"):
        assert fingerprint([name]) is None
    assert fingerprint([], [xr.DataArray([1])]) is None
    assert fingerprint([], lambda: 1) is None
