"""Match a scene's bands to the ones that a model was trained on, or say why they do not match."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from tesela.errors import ImageError, some
from tesela.features.variables import variables_of
from tesela.legend import name_key
from tesela.model.model import ModelBand
from tesela.scene.bands import Band
from tesela.scene.scene import Scene
from tesela.scene.sensors import band_number

AnyBand = Band | ModelBand
Places = dict[int, int]  # the image's band for each of the model's

log = logging.getLogger(__name__)


def bind_bands(scene: Scene, expected: Sequence[ModelBand]) -> Scene:
    """The scene with just the model's bands, in the model's order. A series binds as a whole.

    Bands bind by name where both sides have one, and then by role. The others bind by what sets
    their files' names apart, and otherwise by position, unless those parts tell against it.
    """
    variables = variables_of(scene.bands)
    place = _places(replace(scene, bands=tuple(scene.bands[v[0]] for v in variables)), expected)
    chosen = [variables[place[i]] for i in range(len(expected))]
    for seen, band in zip(expected, (scene.bands[v[0]] for v in chosen), strict=True):
        if _clash(seen, band):
            raise ImageError(
                f"The model needs {seen.role} where the image has {band}, which is {band.role}. "
                "Give that band, or name the image's bands with --bands."
            )
        if bool(seen.dates) != bool(band.date):
            found, needed = (
                ("one date", "a time series") if seen.dates else ("a time series", "one date")
            )
            raise ImageError(f"The image has {found} of {band}. Give {needed}, as in training.")
    return replace(scene, bands=tuple(scene.bands[i] for variable in chosen for i in variable))


def _clash(seen: ModelBand, band: Band) -> bool:
    """B4 is red on one sensor and near infrared on another."""
    return bool(seen.role and band.role and seen.role != band.role)


def _places(scene: Scene, expected: Sequence[ModelBand]) -> Places:
    names = [name_key(band.name or "") for band in scene.bands]
    wanted = [name_key(band.name or "") for band in expected]
    counts, index = Counter(names), {name: j for j, name in enumerate(names)}
    once = Counter(wanted)
    wanted = [name if once[name] == 1 else "" for name in wanted]
    if twice := [name for name in wanted if name and counts[name] > 1]:
        raise ImageError(
            f"The image has duplicate bands named {some(twice)}. Name them with --bands."
        )

    place = {
        i: index[name]
        for i, name in enumerate(wanted)
        if name and name in index and not _clash(expected[i], scene.bands[index[name]])
    }
    place |= _paired_by(lambda band: band.role, scene, expected, place)
    place |= _by_number(scene, expected, place)
    place |= _paired_by(_series_name, scene, expected, place)
    unplaced = [i for i in range(len(expected)) if i not in place]
    unused = sorted(set(range(len(names))) - set(place.values()))
    missing = [_described(expected[i]) for i in unplaced if wanted[i]]
    if missing and sum(not names[j] for j in unused) < len(missing) and any(names):
        raise ImageError(
            f"Bands that the model needs are missing: {some(missing, 20)}. The image has "
            f"{some(scene.bands, 20)}. Add them (elevation with --dem), or name them with --bands."
        )
    if unplaced:
        if len(unplaced) != len(unused):
            raise ImageError(
                f"The model was trained on {len(expected)} bands, but the image has {len(names)}. "
                "Give the same bands in the same order, or name them with --bands."
            )
        place |= _by_clues(scene, expected, unplaced, unused)
    return place


def _paired_by(
    key: Callable[[AnyBand], str | None], scene: Scene, expected: Sequence[ModelBand], place: Places
) -> Places:
    """Of the bands not yet in `place`, those with a key that just one on each side has."""

    def free(bands: Sequence[AnyBand], taken: set[int]) -> dict[str, int]:
        keys = {i: key(band) for i, band in enumerate(bands) if i not in taken}
        return _own({i: {word} for i, word in keys.items() if word is not None})

    mine, theirs = free(expected, set(place)), free(scene.bands, set(place.values()))
    return {mine[word]: theirs[word] for word in mine.keys() & theirs.keys()}


def _series_name(band: AnyBand) -> str | None:
    """Without years and dates, since a series is often named for its file: ndvi_2017 meets ndvi."""
    is_series = band.date if isinstance(band, Band) else band.dates
    return re.sub(r"\d{4}[\d\W_]*|[\W_]", "", name_key(band.name or "")) if is_series else None


def _number(band: AnyBand) -> str | None:
    return band_number(band.name) or band_number(band.file_tag) if band.name else None


def _by_number(scene: Scene, expected: Sequence[ModelBand], place: Places) -> Places:
    """Bands named B2, of a sensor that is not known, meet a product's B02."""
    pairs = _paired_by(_number, scene, expected, place)
    pairs = {i: j for i, j in pairs.items() if not _clash(expected[i], scene.bands[j])}
    guessed = [i for i, j in sorted(pairs.items()) if expected[i].role != scene.bands[j].role]
    if names := some(expected[i].name for i in guessed):
        log.warning(f"{names} bind by number, which is right only for the same sensor.")
    return pairs


def _described(band: ModelBand) -> str:
    has_other_role = band.role and band.role != name_key(band.name or "")
    return f"{band.name} ({band.role})" if has_other_role else str(band.name)


def _by_clues(
    scene: Scene, expected: Sequence[ModelBand], unplaced: list[int], unused: list[int]
) -> Places:
    """Pair the remaining bands by a word that only one on each side has, or else in order."""
    bands = scene.bands
    # The files of training, even if one's name is a word of another's: dist and river_dist.
    same = {(bands[j].name, bands[j].file_tag): j for j in unused if bands[j].file_tag}
    found = {i: same.pop((expected[i].name, expected[i].file_tag), -1) for i in unplaced}
    if len(scene.paths) > 1 and -1 not in found.values():
        return found
    mine = _own({i: _clues(expected[i].name, expected[i].file_tag) for i in unplaced})
    theirs = _own(
        {j: _clues(bands[j].name, None if bands[j].name else bands[j].file_tag) for j in unused}
    )
    pairs = {(mine[word], theirs[word]) for word in mine.keys() & theirs.keys()}
    if len(pairs) == len(dict(pairs)) == len({j for _, j in pairs}) == len(unplaced):
        return dict(pairs)
    in_order = dict(zip(unplaced, unused, strict=True))
    trained = some((band.name or (band.file_tag or "unnamed").lstrip(":") for band in expected), 20)
    if not pairs <= in_order.items():
        raise ImageError(
            f"The image's bands ({some(bands, 20)}) seem to be others, or in another order, than "
            f"the model's ({trained}). Give the model's name for each with --bands."
        )
    if len(scene.paths) > 1 or any(band.name for band in bands) or any(b.name for b in expected):
        log.warning(f"Bands bind by position: {some(bands, 20)} are taken for {trained}.")
    return in_order


def _clues(name: str | None, file_tag: str | None) -> set[str]:
    """'b2_10m', 'b2' and '10m' for the tag 'b02_10m'."""
    tag = file_tag or ""
    words = [word for word in tag.split("_") if not word.isdecimal() and ":" not in tag]
    return {re.sub(r"(?<!\d)0+(?=\d)", "", name_key(word)) for word in (name, tag, *words) if word}


def _own(clues: dict[int, set[str]]) -> dict[str, int]:
    """The band of each word that only one band has."""
    counts = Counter(word for words in clues.values() for word in words)
    return {word: band for band, words in clues.items() for word in words if counts[word] == 1}
