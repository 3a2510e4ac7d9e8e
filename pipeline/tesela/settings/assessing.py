"""How to evaluate maps, compare them, and draw samples from them."""

from typing import Annotated, Literal

from pydantic import Field

from tesela.parameters import Strict
from tesela.settings.kinds import Crosswalk, File, Lower, Pairs, Source


class ReferenceSettings(Strict):
    reference: Source = Field(default=None, description="The true classes, as vectors or a raster.")
    reference_field: str | None = Field(default=None, description="The reference's class column.")
    reference_layer: str | None = Field(default=None, description="Its layer, sheet or KML folder.")
    reference_crs: str | None = Field(default=None, description="The reference's true CRS.")
    map_nodata: int | float | None = Field(
        default=None, description="A value of the map that means no data."
    )
    crosswalk: Crosswalk = Field(default={}, description="Translate a class of the map: 41=Forest")
    reference_crosswalk: Crosswalk = Field(
        default={}, description="Translate a class of the reference."
    )
    design: Annotated[Literal["stratified", "simple"] | None, Lower] = Field(
        None, description="How the reference was drawn: stratified (by map class) or simple."
    )
    strata: Source = Field(
        None, description="A raster of strata, if they are not the map's classes."
    )
    report: File = Field(default=None, description="The folder for the results.")


class CompareSettings(Strict):
    other_map: File = Field(default=None, description="The map to compare with.")
    other_nodata: int | None = Field(default=None, description="A value of it that means no data.")
    other_crosswalk: Crosswalk = Field(
        default={}, description="Translate a class of the other map."
    )


class SampleSettings(Strict):
    sample: File = Field(default=None, description="The GeoPackage of points to label.")
    target_error: float = Field(
        0.01, gt=0, lt=1, description="The standard error of overall accuracy to aim for."
    )
    expected_accuracy: Annotated[dict[str, Annotated[float, Field(gt=0, lt=1)]], Pairs] = Field(
        {}, description="A guess at a class's precision, in place of 0.8: water=0.95"
    )
    min_per_class: int = Field(default=50, ge=2, description="The fewest samples of any class.")
    size: int | None = Field(default=None, ge=2, description="Draw this many, whatever the target.")
    suggest: int | None = Field(
        None, ge=1, le=2000, description="Instead, suggest this many training points for --model."
    )
