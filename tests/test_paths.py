import ntpath
from types import SimpleNamespace

import pytest

from tesela import paths


def test_a_path_on_another_drive_stays_absolute(monkeypatch):
    monkeypatch.setattr(paths, "os", SimpleNamespace(path=ntpath))
    folder = SimpleNamespace(resolve=lambda: r"C:\jobs")
    assert paths.seen_from(folder, r"C:\jobs\a.tif") == "a.tif"
    assert paths.seen_from(folder, r"D:\data\a.tif") == r"D:\data\a.tif"


@pytest.mark.parametrize(
    ("platform", "typed"),
    [("linux", r"'C:\a.yaml' 'my job' 'a&b'"), ("win32", r'C:\a.yaml "my job" "a&b"')],
)
def test_a_command_is_quoted_for_the_systems_shell(monkeypatch, platform, typed):
    monkeypatch.setattr(paths, "sys", SimpleNamespace(platform=platform))
    assert paths.as_typed(r"C:\a.yaml", "my job", "a&b") == typed
