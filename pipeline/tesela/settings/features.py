"""What the model sees of each pixel."""

from typing import Annotated, Literal

from pydantic import Field

from tesela import limits
from tesela.parameters import Strict
from tesela.settings.kinds import Commas, File, Lower, Odd, Pairs, Words

Window = Annotated[int, Field(ge=3, le=limits.WINDOW), Odd]
Measure = Annotated[
    Literal["contrast", "dissimilarity", "homogeneity", "correlation", "asm", "entropy"], Lower
]


class FeatureSettings(Strict):
    features: Words = Field(
        ["bands"],
        min_length=1,
        description="Any of bands, indices, context, texture, terrain, percentiles, composites, "
        "gapfill and harmonics, and single bands or indices by name.",
    )
    expression: Annotated[dict[str, str], Pairs] = Field(
        {}, description="A feature of your own: ratio=(nir-red)/(nir+red)"
    )
    stack: File = Field(default=None, description="A .tif of all pixels, or a .parquet of samples.")
    windows: Annotated[list[Window], Commas] = Field(
        [3, 9, 27], min_length=1, description="Window sides for context and terrain, in pixels."
    )
    context_of: Words | None = Field(
        default=None, description="Bands or indices to take context of. By default all."
    )
    texture_of: Words | None = Field(
        default=None, description="Bands or indices to take texture of. By default near infrared."
    )
    texture_windows: Annotated[list[Annotated[Window, Field(le=limits.TEXTURE_WINDOW)]], Commas] = (
        Field([7], min_length=1, description="Window sides for texture, in pixels.")
    )
    texture_levels: int = Field(
        default=16, ge=2, le=limits.GREY_LEVELS, description="Grey levels for texture."
    )
    texture_measures: Annotated[list[Measure], Commas] = Field(
        ["contrast", "homogeneity", "correlation", "entropy"],
        min_length=1,
        description="Measures of texture. There are also dissimilarity and asm.",
    )
    series_of: Words | None = Field(
        default=None, description="Bands or indices to summarise over time. By default all."
    )
    percentiles: Annotated[list[Annotated[int, Field(ge=0, le=100)]], Commas] = Field(
        [10, 25, 50, 75, 90], min_length=1, description="Percentiles of a time series."
    )
    composite_months: int = Field(
        default=3, ge=1, le=12, description="Months of the year in each median composite."
    )
    gapfill_days: int = Field(
        default=30, ge=1, le=366, description="Days between the dates that gapfill gives."
    )
    harmonics: int = Field(
        default=2, ge=1, le=limits.HARMONICS, description="Waves to fit: yearly, half-yearly, ..."
    )
