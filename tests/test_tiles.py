from hypothesis import given, settings
from hypothesis import strategies as st

from tesela.budget import Budget
from tesela.tiles import run_tiles

sides = st.integers(1, 100_000)


@settings(derandomize=True, deadline=None, database=None)
@given(st.tuples(sides, sides), st.tuples(sides, sides), st.integers(1, 64), st.integers(8, 4000))
def test_tiles_in_flight_fit_the_memory(shape, block, workers, pixel_bytes):
    rows, columns = Budget(workers, 2**30).tile_shape(shape, block, pixel_bytes, 2**22)
    assert 0 < min(rows, shape[0]) * min(columns, shape[1]) * pixel_bytes * workers <= 2**30


def test_tiles_are_whole_blocks():
    budget = Budget(2, 2**30)
    assert budget.tile_shape((10_000, 9000), (8, 9000), 50, 2**22)[1] == 9000
    assert [side % 512 for side in budget.tile_shape((10_000, 9000), (512, 512), 50, 2**22)] == [
        0,
        0,
    ]


def test_tiles_fit_with_their_halo_and_are_whole_blocks_of_the_output():
    for block in ((256, 256), (1, 90_000)):
        rows, columns = Budget(1, 2**27, halo=100).tile_shape((90_000, 90_000), block, 50, 2**22)
        assert (rows + 200) * (columns + 200) * 50 <= 2**27
        assert rows % 512 == columns % 512 == 0


def test_tiles_start_in_their_own_order():
    started = []
    run_tiles(started.append, range(120), Budget(1, 2**30))
    assert started == list(range(120))
