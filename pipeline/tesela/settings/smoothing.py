"""How to smooth a map."""

from typing import Annotated

from pydantic import Field

from tesela import limits
from tesela.parameters import Strict
from tesela.settings.kinds import Odd

Side = Annotated[int, Field(ge=1, le=limits.SMOOTHING_WINDOW), Odd]


class SmoothingSettings(Strict):
    """The steps run in this order."""

    smooth_probabilities: Side | None = Field(
        default=None, description="Average the probabilities in a window of this side, such as 5."
    )
    majority: Side | None = Field(
        default=None, description="Take the commonest class in a window of this side, such as 3."
    )
    min_pixels: int | None = Field(
        default=None, ge=1, le=2**31 - 1, description="Merge smaller patches into their neighbours."
    )
    min_hectares: float | None = Field(
        default=None, gt=0, le=1e9, description="The same, as a minimum mapping unit in hectares."
    )

    @property
    def smooths(self) -> bool:
        return any(getattr(self, key) for key in SmoothingSettings.model_fields)

    @property
    def smoothing_radius(self) -> int:
        """Of the windows."""
        return (self.smooth_probabilities or 0) // 2 + (self.majority or 0) // 2
