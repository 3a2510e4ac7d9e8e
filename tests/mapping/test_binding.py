import numpy as np
import pytest

import tesela
from tests.files import standard_job, striped, write_raster


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_the_files_of_training_bind_without_a_word_in_any_order(here, caplog, order):
    standard_job()
    names = "dist.tif", "river_dist.tif", "dem.tif"
    files = [write_raster(name, band) for name, band in zip(names, striped(), strict=False)]
    model = tesela.train(files, "labels.gpkg", set={"trees": 3}, cv=0)
    found = model.classify([files[k] for k in order])
    np.testing.assert_array_equal(
        found.values.ravel(), model.predict(striped()[:3].reshape(3, -1).T)
    )
    assert "by position" not in caplog.text
