import shutil

import pytest

from tests.gpu import simulator


@pytest.fixture
def simulated(monkeypatch):
    """CuPy is the simulator, and cuML is absent."""
    import sklearn.ensemble  # noqa: F401  these look for CuPy as they load
    import xgboost  # noqa: F401

    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    monkeypatch.setattr("tesela.training.learners.dispatch.find_spec", lambda name: None)
    simulator.transfers.clear()
    with simulator.installed() as cupy:
        yield cupy
