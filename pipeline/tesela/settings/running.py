"""What to write, and what to do the work with."""

import os
from typing import Annotated, Any, Literal, Self

from pydantic import ByteSize, Field, ValidationInfo, field_validator, model_validator

from tesela.layers import LAYERS
from tesela.parameters import Strict
from tesela.settings.kinds import File, Lower, Pairs, Source

NAME = "{name}"  # in a path, each image's own


class MapSettings(Strict):
    map: File = Field(
        default=None, description="The class map, a GeoTIFF. maps/{name}.tif is one for each image."
    )
    confidence: File = Field(
        default=None, description="A GeoTIFF of the mapped class's probability."
    )
    margin: File = Field(default=None, description="A GeoTIFF of its lead over the next class.")
    entropy: File = Field(default=None, description="A GeoTIFF of the probabilities' entropy.")
    applicability: File = Field(
        default=None, description="A GeoTIFF of how unlike the training samples each pixel is."
    )
    probabilities: File = Field(default=None, description="A GeoTIFF with a band for each class.")
    threshold: Annotated[dict[str, Annotated[float, Field(ge=1e-9, le=1)]], Pairs] = Field(
        {}, description="Map a class just where its probability reaches this: water=0.3"
    )
    aoi: Source = Field(default=None, description="Map only what lies in this file's polygons.")
    smoothed: File = Field(default=None, description="The smoothed map, a GeoTIFF.")
    range_check: bool = Field(
        True, description="Refuse an image on another scale than the training image's."
    )

    @field_validator("map", *LAYERS, mode="before")
    @classmethod
    def _one_each_in_a_folder(cls, value: Any, about: ValidationInfo) -> Any:
        if not (isinstance(value, str) and value.endswith(("/", os.sep))):
            return value
        return f"{value}{NAME}{'' if about.field_name == 'map' else f'_{about.field_name}'}.tif"

    @model_validator(mode="after")
    def _check_layers(self) -> Self:
        for layer in (getattr(self, name) for name in LAYERS):
            if NAME in str(layer) and self.map and not self.maps_each:
                raise ValueError(f"{layer} is one for each image, but {self.map} is one map.")
        return self

    @property
    def maps_each(self) -> bool:
        return NAME in str(self.map)


class RunSettings(Strict):
    device: Annotated[Literal["auto", "cpu", "cuda"], Lower] = Field(
        "auto", description="cpu, cuda, or auto for a GPU where there is one and it pays."
    )
    gpus: int = Field(default=1, ge=1, description="GPUs to classify on. Several need dask-cuda.")
    scheduler: str | None = Field(
        None, description="A Dask scheduler's address, to run the tiles on its workers."
    )
    tile_size: int | None = Field(
        None, ge=1, le=16384, description="A tile's side in pixels. By default it fits the memory."
    )
    workers: int | None = Field(
        None, ge=1, le=1024, description="Threads. By default one for each core."
    )
    memory: Annotated[ByteSize, Field(ge=2**24)] | None = Field(
        None, description="Memory for tiles and caches, such as 2GB."
    )
    rules: File = Field(default=None, description="A .txt or .svg for a single tree's rules.")
    new_config: File = Field(
        default=None, description="Where `init` writes; by default tesela.yaml."
    )
    overwrite: bool = Field(default=False, description="Replace outputs that exist.")
