import numpy as np
import pytest
from scipy import ndimage, sparse

from tesela.training.folds.linking import components, patches


@pytest.mark.parametrize("links", [0, 200, 400, 2000])
def test_components_are_scipys(links):
    ends = np.random.default_rng(links).integers(0, 500, (2, links))
    graph = sparse.coo_array((np.ones(links), ends), (500, 500))
    expected = sparse.csgraph.connected_components(graph, directed=False)[1]
    np.testing.assert_array_equal(components(500, *ends), expected)


def test_patches_are_scipys():
    kinds = np.random.default_rng(0).integers(0, 3, (40, 30))
    expected = np.zeros_like(kinds)
    for kind in range(3):
        own, _ = ndimage.label(kinds == kind, np.ones((3, 3)))
        expected += np.where(own, own + expected.max(), 0)
    found = patches(kinds.ravel(), *np.indices(kinds.shape).reshape(2, -1))
    np.testing.assert_array_equal(found, expected.ravel() - 1)
