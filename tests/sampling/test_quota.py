import numpy as np
import pytest

from tesela.labels.marks import Marks
from tesela.sampling.quota import Bar, choose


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
