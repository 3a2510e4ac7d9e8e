import random

import numpy as np
import pytest

from tesela.errors import SettingsError
from tesela.features.expression import evaluate, names_in, parse
from tests.model.fuzzing import JOBS, fuzz

WORDS = "a b 0 2 0.5 1e999 1j True 'x' + - * / ** // ( ) , . [ ] := @ < sqrt( log( min( exp( not"
ODD = ["\0", "\n", "\\", "\ud800", "lambda:", "__import__", "9" * 400, "(" * 300, "-" * 900, "f'{"]


@pytest.mark.parametrize("job", JOBS)
def test_a_damaged_model_is_refused_or_harmless(here, job):
    outcomes = fuzz(job, range(100), map_every=11)
    assert outcomes["refused"] > 25
    assert outcomes["loaded"] + outcomes["mapped"] > 10


def arithmetic(chance, depth):
    if not depth:
        return chance.choice(["a", "b", "0", "2", "0.5", "1e38"])
    shape = chance.choice(
        ["{} + {}", "( {} ) / {}", "{} ** {}", "- {}", "log( {} )", "max( {} , {} )"]
    )
    return shape.format(*(arithmetic(chance, chance.randrange(depth)) for _ in "ab"))


def test_any_text_is_refused_or_gives_numbers_that_are_never_infinite():
    chance, accepted = random.Random(0), 0
    for _ in range(3000):
        words = arithmetic(chance, 4).split()
        for _ in range(chance.randrange(3)):
            words[chance.randrange(len(words))] = chance.choice(WORDS.split() + ODD)
        try:
            node = parse(" ".join(words))
        except SettingsError:
            continue
        values = {name: np.float32([0, -1, 3e38, np.nan]) for name in names_in(node)}
        if values:  # a recipe refuses an expression of no band
            result, accepted = evaluate(node, values, np), accepted + 1
            assert (result.dtype, result.shape, np.isinf(result).any()) == ("float32", (4,), False)
    assert 500 < accepted < 2000
