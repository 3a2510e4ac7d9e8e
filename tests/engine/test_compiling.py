"""Kernels are compiled once, wherever Tesela is installed, and the user hears of it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import tesela

SCRIPT = """
import logging
from tesela.engine.cpu.jit import kernel

logging.basicConfig(level=logging.INFO)

@kernel
def double(x):
    return 2 * x

print(double(21), double(0.5))
"""

INLINED = """
from tesela import errors, limits
from tesela.engine.cpu.jit import step

@step
def classes():
    return limits.CLASSES
"""

KERNELS = """
from tesela.engine.cpu.jit import kernel
from tesela.inlined import classes

@kernel
def most():
    return classes()
"""


def run_read_only(folder, home):
    """Not even root can make a cache folder where a file has its name."""
    if not (script := folder / "script.py").exists():
        script.write_text(SCRIPT)
        (folder / "__pycache__").touch()
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(home))
    environment = os.environ | homes | {"NUMBA_CACHE_DIR": ""}
    result = subprocess.run(
        [sys.executable, script], env=environment, capture_output=True, text=True
    )
    assert result.stdout.split() == ["42", "1.0"], result.stderr
    return result.stderr


def test_only_the_first_run_compiles_and_it_says_so_once(tmp_path):
    assert run_read_only(tmp_path, tmp_path / "home").count("Compiling") == 1
    assert run_read_only(tmp_path, tmp_path / "home") == ""


def test_with_no_folder_to_write_to_it_still_runs_and_names_the_remedy(tmp_path):
    assert "NUMBA_CACHE_DIR" in run_read_only(tmp_path, tmp_path / "script.py")


def test_a_kernel_is_compiled_anew_when_a_file_that_it_draws_on_changes(tmp_path):
    package = tmp_path / "tesela"
    shutil.copytree(Path(tesela.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    (package / "inlined.py").write_text(INLINED)
    (package / "kernels.py").write_text(KERNELS)

    def run(module, line):
        with (package / module).open("a") as source:
            source.write(line + "\n")
        script = "from tesela.kernels import most; print(most(), len(most.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)

    assert run("limits.py", "CLASSES = 7") == "7 0\n"
    assert run("legend.py", "UNRELATED = 1") == "7 1\n"
    assert run("limits.py", "CLASSES = 8") == "8 0\n"
