"""A table of samples in, a model out. Start at `gathering.py`, and then `fit.py`.

`learners/` and `forest/` have the algorithms. Each takes a `task.py`, and its fit becomes plain
arrays through `convert.py` and `assembly.py`. `folds/` splits the samples on the ground,
`validation/` fits and scores on those splits, and `search/` chooses by such scores.
"""
