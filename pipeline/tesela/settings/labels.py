"""How to read the labels."""

from typing import Annotated

from pydantic import Field

from tesela.parameters import Strict
from tesela.settings.kinds import Colour, Pairs, Source, Trait, Words


class LabelSettings(Strict):
    labels: Annotated[Source, Trait.REPEATED] = Field(
        default=None, description="Polygons, points or a raster of classes."
    )
    layer: str | None = Field(
        default=None, description="The layer, sheet or KML folder of the labels to use."
    )
    field: str | None = Field(default=None, description="The column that holds the class.")
    labels_crs: str | None = Field(
        default=None, description="The labels' true CRS, such as EPSG:32632."
    )
    ignore: Words = Field(default=[], description="Classes to leave out, by code or name.")
    legend: Source = Field(
        default=None, description="Names and colours of classes: a table, or a style from QGIS."
    )
    names: Annotated[dict[str, str], Pairs] = Field(
        default={}, description="A class's name: 1=Forest"
    )
    colours: Annotated[dict[str, Colour], Pairs] = Field(
        {}, description="A class's colour, by code or name: water=#1f5fbf"
    )
