import numpy as np
import pytest

import tesela
from tesela.model.file import FORMAT_VERSION
from tests.model.storing import STORED, results


def test_every_format_version_has_stored_models():
    found = {path.parent.name for path in STORED.glob("*/*.tesela")}
    assert found == {f"v{version + 1}" for version in range(FORMAT_VERSION)}


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/*.tesela")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_stored_model_maps_as_it_did_when_it_was_made(here, path):
    model = tesela.load_model(path)
    found = results(model, np.load(path.with_name("bands.npy")))
    for layer, expected in np.load(path.with_suffix(".npz")).items():
        np.testing.assert_allclose(found[layer], expected, rtol=1e-5, atol=1e-6, err_msg=layer)
    assert model.provenance.validation.folds == 2
