"""A model's one tree as branches, in the names and units of its features."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tesela.errors import ModelError
from tesela.features.variables import distinct_names
from tesela.legend import LandClass
from tesela.model.trees import Trees

if TYPE_CHECKING:
    from tesela.classifier import Classifier

MISSING_MARK = "*"
FOOTNOTE = f"{MISSING_MARK} A missing value goes this way too."
_UP = np.float32(np.inf)


@dataclass
class Branch:
    """A step down the tree. It ends in a class, in deeper branches, or in rules not shown."""

    depth: int  # from 0
    feature: str
    test: str
    outcome: LandClass | None = None
    probability: float = 0.0
    hidden: int = 0

    @property
    def condition(self) -> str:
        return f"{self.feature} {self.test}".strip()

    @property
    def ending(self) -> str:
        if self.outcome:
            name = self.outcome.name if self.outcome.is_named else self.outcome
            return f"{name} ({self.probability:.0%})"
        return f"{self.hidden:,} more rules" if self.hidden else ""


def is_one_tree(model: "Classifier") -> bool:
    return isinstance(model.estimator, Trees) and model.estimator.n_trees == 1


def branches_of(model: "Classifier", levels: int | None = None) -> list[Branch]:
    """Depth first. A leaf's class is the model's own for a pixel that reaches it."""
    tree = model.estimator
    if not (isinstance(tree, Trees) and is_one_tree(model)):
        raise ModelError(
            f"Only a single tree has rules, and this model is {model.provenance.algorithm}. "
            "Train one with --algorithm tree."
        )
    names, found, leaves, pixels = _feature_names(model), [], [], []
    anywhere = np.tile(np.array([[-np.inf], [np.inf]], np.float32), len(names))
    waiting = [(Branch(-1, "", "every pixel"), int(tree.roots[0]), anywhere)]
    while waiting:
        branch, node, box = waiting.pop()
        found.append(branch)
        if node < 0:
            leaves.append(branch)
            pixels.append(np.where(box[0] <= box[1], np.clip(0, *box), np.nan))
        elif branch.depth + 1 == levels:
            branch.hidden = _rules_under(tree, node)
        else:
            feature = tree.feature[node]
            for test, child, low, high in reversed(list(_ways(tree, node))):
                inner = box.copy()
                inner[:, feature] = max(low, box[0, feature]), min(high, box[1, feature])
                waiting.append((Branch(branch.depth + 1, names[feature], test), child, inner))
    rows = np.reshape(pixels, (-1, len(names)))
    best = np.searchsorted(model.classes, model.predict(rows))
    for leaf, k, chances in zip(leaves, best, model.predict_proba(rows), strict=True):
        leaf.outcome, leaf.probability = model.legend.classes[k], float(chances[k])
    return found[1:] or found


def _feature_names(model: "Classifier") -> list[str]:
    """A band without a name goes by its file's, if it has that file to itself."""
    numbered = distinct_names([band.name for band in model.bands])
    tags = {
        name: band.file_tag
        for name, band in zip(numbered, model.bands, strict=True)
        if not band.name and band.file_tag and band.file_tag.isidentifier()
    }
    return [tags.get(name, name) for name in model.features]


def _ways(tree: Trees, node: int) -> Iterator[tuple[str, int, np.float32, np.float32]]:
    """Each way on from a split: its test, its node, and the least and greatest value that pass."""
    (left, right), cut = tree.children[node], tree.threshold[node]
    if _picks_a_code(tree, node):
        link = node
        while _picks_a_code(tree, link):
            code = tree.threshold[at_code := tree.children[link, 1]]
            child, link = tree.children[at_code]
            yield f"= {code:.8g}", child, code, code
        yield f"is any other {MISSING_MARK}", left, _UP, -_UP
    elif cut == np.inf:
        yield "is known", left, -_UP, _UP
        yield "is missing", right, _UP, -_UP
    else:
        marks = (f" {MISSING_MARK}", "")[:: 1 if tree.missing_left[node] else -1]
        yield f"<= {cut:.7g}{marks[0]}", left, -_UP, cut
        yield f"> {cut:.7g}{marks[1]}", right, np.nextafter(cut, _UP), _UP


def _picks_a_code(tree: Trees, node: int) -> bool:
    """Whether this split and the next let one value through, and nothing else but to a leaf."""
    if node < 0:
        return False
    left, right = tree.children[node]
    return bool(
        left < 0 <= right
        and tree.missing_left[node]
        and tree.feature[right] == tree.feature[node]
        and tree.threshold[right] == np.nextafter(tree.threshold[node], _UP)
    )


def _rules_under(tree: Trees, node: int) -> int:
    rules, waiting = 0, [node]
    while waiting:
        if (node := waiting.pop()) < 0:
            rules += 1
        else:
            waiting += [child for _, child, _, _ in _ways(tree, node)]
    return rules
