import numpy as np
import pytest

from tesela.labels.marks import Marks
from tesela.sampling.quota import Bar, _luck, _scramble, choose


@pytest.mark.parametrize("seed", range(60))
def test_choosing_part_by_part_behind_a_bar_gives_what_choosing_at_once_does(seed):
    random = np.random.default_rng(seed)
    rows, columns = np.divmod(np.arange(2000), 50)
    group = (np.sort(random.exponential(8, 2000)) + random.normal(0, 2, 2000)).astype(int) + 20
    group = group[:: random.choice([1, -1])]
    marks = Marks(rows, columns, group % 4, group, random.random(2000) if seed % 3 == 0 else None)
    cap, bar = int(random.integers(5, 400)), Bar(seed)
    kept, barred = marks.take(np.arange(0)), 0
    for part in map(marks.take, random.permutation(np.arange(2000).reshape(20, -1))):
        admitted = bar.admits(part)
        barred += np.count_nonzero(~admitted)
        together = Marks.joined([kept, part.take(admitted)])
        chosen = choose(together, cap, seed)
        bar.lower(together.take(np.delete(np.arange(len(together.code)), chosen)))
        kept = together.take(chosen)
    assert barred
    assert sorted(kept.row * 50 + kept.column) == sorted(choose(marks, cap, seed))


@pytest.mark.parametrize("value", [None, np.zeros(2)])
def test_of_two_pixels_with_the_same_luck_the_upper_is_chosen_in_either_order(value):
    """Among the pixels of a whole Sentinel-2 tile, one in 36 has such a twin."""
    rows = np.arange(3000)
    starts = _scramble(rows, 0)
    pair = np.argsort(starts)[np.diff(np.sort(starts)).argmin() + np.arange(2)]
    columns = (starts[pair].max() - starts[pair]).astype(int)
    marks = Marks(pair, columns, np.ones(2, int), np.ones(2, int), value)
    assert len(set(_luck(marks, 0))) == 1
    for given in (marks, marks.take([1, 0])):
        assert given.row[choose(given, 1, 0)] == pair.min()
