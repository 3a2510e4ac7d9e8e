"""How good a map is, on a scene with wall-to-wall labels: trained on a chessboard's black squares."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import accuracy_score, f1_score

import tesela
from benchmarks.models import SAMPLES
from tesela.labels.marks import Marks
from tesela.labels.opening import open_labels

_DRAWS = 3
_SQUARES = 7  # along the longer side, which makes them 200 pixels on Zion
REMEDIES = ("none", "thresholds", "priors", "balanced", "undersample", "oversample", "smote")


@dataclass(frozen=True)
class Chessboard:
    image: list[str]
    bands: np.ndarray  # (bands, rows, columns)
    black: Marks
    white: Marks

    @classmethod
    def of(cls, image: list[str], labels: str) -> "Chessboard":
        scene = tesela.open_scene(image)
        (whole,) = scene.grid.windows(scene.grid.shape)
        pixels, marks = scene.read(whole), open_labels(labels, scene.grid, None).marks(whole)
        side, valid = (
            round(max(scene.grid.shape) // _SQUARES, -1),
            pixels.valid[marks.row, marks.column],
        )
        is_black = (marks.row // side + marks.column // side) % 2 == 0
        black, white = (Marks(*(c[valid & own] for c in marks)) for own in (is_black, ~is_black))
        return cls(image, np.stack(pixels.raw), black, white)

    def draw(self, seed: int) -> Marks:
        drawn = np.random.default_rng(seed).permutation(len(self.black.row))[:SAMPLES]
        return Marks(*(column[drawn] for column in self.black))

    def by_scikit_learn(self, marks: Marks, seed: int) -> np.ndarray:
        forest = RandomForestClassifier(random_state=seed, n_jobs=-1)
        forest.fit(self.bands[:, marks.row, marks.column].T, marks.code)
        model = tesela.from_estimator(forest)  # the same classes, sooner
        return model.predict(self.bands[:, self.white.row, self.white.column].T)

    def train(self, marks: Marks, folder: Path, **settings: Any) -> "tesela.Classifier":
        grid = tesela.open_scene(self.image).grid
        codes = np.full((1, *grid.shape), -1, np.int32)
        codes[0, marks.row, marks.column] = marks.code
        profile = grid.width, grid.height, 1, grid.crs, grid.transform, "int32", -1
        with rasterio.open(folder / "drawn.tif", "w", "GTiff", *profile) as dataset:
            dataset.write(codes)
        return tesela.train(self.image, folder / "drawn.tif", **settings)

    def by_tesela(self, model: "tesela.Classifier") -> np.ndarray:
        return model.classify(self.image).values[self.white.row, self.white.column]

    def score(self, guess: np.ndarray) -> tuple[float, float]:
        truth = self.white.code
        return f1_score(truth, guess, average="macro"), accuracy_score(truth, guess)


def compare_auto(image: list[str], labels: str, folder: Path) -> None:
    board = Chessboard.of(image, labels)
    _report(
        ["scikit-learn's forest", "`auto`"], (_auto(board, seed, folder) for seed in range(_DRAWS))
    )


def compare_remedies(image: list[str], labels: str, folder: Path) -> None:
    board = Chessboard.of(image, labels)
    names = [f"`rf`, `--imbalance {remedy}`" for remedy in REMEDIES]
    _report(names, (_remedies(board, seed, folder) for seed in range(_DRAWS)))


def _auto(board: Chessboard, seed: int, folder: Path) -> Iterator[np.ndarray]:
    marks = board.draw(seed)
    yield np.append(board.score(board.by_scikit_learn(marks, seed)), np.nan)
    yield _trial(board, marks, folder, algorithm="auto", seed=seed)


def _remedies(board: Chessboard, seed: int, folder: Path) -> Iterator[np.ndarray]:
    for remedy in REMEDIES:
        yield _trial(board, board.draw(seed), folder, imbalance=remedy, cv=0, seed=seed)


def _trial(board: Chessboard, marks: Marks, folder: Path, **settings: Any) -> np.ndarray:
    start = time.perf_counter()
    model = board.train(marks, folder, **settings)
    elapsed = time.perf_counter() - start
    return np.append(board.score(board.by_tesela(model)), elapsed)


def _report(names: Sequence[str], draws: Iterator[Iterator[np.ndarray]]) -> None:
    found = np.array([list(draw) for draw in draws]).swapaxes(0, 1)
    for name, (f1, accuracy, elapsed) in zip(names, found.swapaxes(1, 2), strict=True):
        each = ", ".join(f"{value:.3f}" for value in f1)
        took = "" if np.isnan(elapsed).any() else f"; at most {elapsed.max():.0f} s"
        figures = f"macro F1 {f1.mean():.3f} ({each}), accuracy {accuracy.mean():.3f}{took}"
        print(f"| Chessboard, {name} | {figures} | | |", flush=True)
