"""Trees that predict a quantity."""

import math
from dataclasses import dataclass

from tesela.checks import require
from tesela.model.trees import Trees


@dataclass(frozen=True, eq=False)
class ValueTrees(Trees):
    """They have one score. The value is `offset + scale * score`, so its units cost no bits."""

    offset: float
    scale: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.n_classes == 1 and self.link == "identity", "its value is not one plain score")
        require(math.isfinite(self.offset) and 0 < self.scale < math.inf, "its value has no scale")
