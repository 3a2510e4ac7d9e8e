import logging
import os
import sys
from pathlib import Path

import pytest

os.environ["PROJ_NETWORK"] = "OFF"  # conda turns it on, and datum shifts then fetch grids

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture
def shared():
    """Real imagery and published examples, which are not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("the shared data are not here")
    return SHARED


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(here, monkeypatch, capsys):
    """Run a command line in this process, and return its status, output and errors."""
    from tesela.cli.main import main

    log = logging.getLogger("tesela")

    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["tesela", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as stop:
            main()
        log.handlers.clear()
        log.setLevel(logging.NOTSET)
        return stop.value.code or 0, *capsys.readouterr()

    return run
