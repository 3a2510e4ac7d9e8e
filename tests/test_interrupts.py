import os
import signal
import subprocess
import sys

import pytest

import tesela
from tests.files import standard_job

# The command itself, but with a step that says when it has begun and then takes minutes.
SCRIPT = """
import hashlib, importlib, sys
from tesela.__main__ import main

def endless(*_):
    print(flush=True)
    hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)  # native code, deaf to signals

module, owner, method = sys.argv.pop().split(":")
setattr(getattr(importlib.import_module(module), owner), method, endless)
main()
"""


@pytest.mark.parametrize(
    ("step", "number"),
    [
        ("tesela.mapping.finishing:FinishedTiles:__call__", signal.SIGINT),
        ("tesela.mapping.cog:CogWriter:finish", signal.SIGTERM),
    ],
    ids=["in a tile", "on the main thread"],
)
def test_a_signal_stops_a_job_with_no_traceback_and_no_output(here, step, number):
    tesela.train(*standard_job(), algorithm="gaussian-nb", cv=0, model="m")
    line = f"classify image.tif --model m -o map.tif {step}".split()
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SCRIPT, *line], env=environment, **pipes) as job:
        try:
            job.stdout.readline()
            job.send_signal(number)
            _, err = job.communicate(timeout=30)
        finally:
            job.kill()
    assert (job.returncode, "Traceback" in err, "Stopped." in err) == (128 + number, False, True)
    assert not os.path.exists("map.tif")
