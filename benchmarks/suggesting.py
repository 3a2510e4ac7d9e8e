"""Do suggested labels teach more than as many random ones? Wall-to-wall labels give the answers."""

from pathlib import Path

import numpy as np

_FIRST, _A_ROUND, _ROUNDS = 100, 100, 3  # labels
_SEEDS = range(3)
_TESTS = 100_000


def compare_labels(image: list[str], labels: str, folder: Path) -> None:
    trial = _Trial(image, labels, folder)
    runs = [[trial.run(seed, suggests) for seed in _SEEDS] for suggests in (True, False)]
    print("\n| Labels | Macro F1, suggested | Random | Accuracy, suggested | Random |")
    print("| --- " * 5 + "|")
    for step, scores in enumerate(np.transpose(runs, (2, 3, 0, 1))):
        cells = (f"{s.mean():.3f} ({s.min():.3f} to {s.max():.3f})" for s in scores.reshape(4, -1))
        print(f"| {_FIRST + step * _A_ROUND} | {' | '.join(cells)} |", flush=True)


class _Trial:
    """Pixels are flat indices. Those that were labelled are not scored."""

    def __init__(self, image: list[str], labels: str, folder: Path) -> None:
        import tesela
        from tesela.labels.opening import open_labels

        self._scene, self._folder = tesela.open_scene(image), folder
        grid = self._grid = self._scene.grid
        (whole,) = grid.windows(grid.shape)
        pixels, marks = self._scene.read(whole), open_labels(labels, grid).marks(whole)
        truth = np.full(grid.shape, np.nan)
        truth[marks.row, marks.column] = marks.code
        self._truth = np.where(pixels.valid, truth, np.nan).ravel()

    def run(self, seed: int, suggests: bool) -> list[tuple[float, float]]:
        """Macro F1 and accuracy, at first and after each round. Both ways start alike."""
        from sklearn.metrics import f1_score

        import tesela
        from tesela.scene.grid import moved

        shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(self._truth >= 0))
        taken, tests, scores = shuffled[:_FIRST], shuffled[-_TESTS:], []
        for step in range(_ROUNDS + 1):
            model = tesela.train(self._scene, self._labels(taken), field="class", cv=0, seed=seed)
            unseen = np.setdiff1d(tests, taken)
            truth, mapped = self._truth[unseen], model.classify(self._scene).values.flat[unseen]
            scores.append((f1_score(truth, mapped, average="macro"), np.mean(truth == mapped)))
            if not suggests:
                taken = shuffled[: len(taken) + _A_ROUND]
            elif step < _ROUNDS:
                path = self._folder / "suggested.gpkg"
                found = tesela.suggest(
                    self._scene, model, path, _A_ROUND, seed=seed, overwrite=True
                )
                column, row = np.array(moved(~self._grid.transform, found.x, found.y), int)
                taken = np.append(taken, row * self._grid.width + column)
        return scores

    def _labels(self, taken: np.ndarray) -> Path:
        import geopandas

        from tesela.scene.grid import moved

        taken, path = taken[self._truth[taken] >= 0], self._folder / "labels.gpkg"
        row, column = np.divmod(taken, self._grid.width)
        points = geopandas.points_from_xy(*moved(self._grid.transform, column + 0.5, row + 0.5))
        classes = {"class": self._truth[taken].astype(int)}
        geopandas.GeoDataFrame(classes, geometry=points, crs=self._grid.crs).to_file(path)
        return path
