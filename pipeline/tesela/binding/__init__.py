"""Suit a scene to a model, or say why its dates or pixels do not suit it."""

from collections.abc import Sequence

from tesela.binding.bands import bind_bands
from tesela.binding.scaling import on_training_scale
from tesela.binding.seasons import in_season, in_years_of
from tesela.binding.treatment import treated_alike
from tesela.errors import ImageError
from tesela.features.recipe import Recipe
from tesela.model.model import ModelBand
from tesela.scene.scene import Scene
from tesela.settings import Settings

_OTHER_SIZE = 1.1  # lets Landsat's 28.5 and 30 m pass for one another


def suited(
    scene: Scene, expected: Sequence[ModelBand], recipe: Recipe | None, settings: Settings
) -> tuple[Scene, Recipe | None]:
    """The scene with the model's bands, read as in training, and the recipe for it."""
    scene = treated_alike(bind_bands(scene, expected), expected, settings)
    scene = in_season(scene, expected) if settings.range_check else scene
    if recipe and recipe.pixel_size:
        _require_pixel_size(recipe.pixel_size, scene)
    recipe = recipe and in_years_of(scene, recipe, expected, settings.range_check)
    return on_training_scale(scene, expected) if settings.range_check else scene, recipe


def _require_pixel_size(trained: float, scene: Scene) -> None:
    from tesela.features.ground import Ground

    found = Ground(scene.grid).pixel_size
    if found and max(found / trained, trained / found) > _OTHER_SIZE:
        raise ImageError(
            f"The model's windows were learned on pixels of {trained:.3g} m, and the image's are "
            f"{found:.3g} m. Resample it with --resolution, or train on pixels of its size."
        )
