"""The classes of a map: the user's codes, with names and colours."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np

from tesela import limits
from tesela.errors import LabelError, SettingsError, nearest, some

LOWEST_CODE, HIGHEST_CODE = -(2**31), 2**31 - 1
REGRESSION_HINT = "To predict a quantity, train with --task regression."


@dataclass(frozen=True)
class LandClass:
    code: int
    name: str
    colour: str | None = None  # '#rrggbb'

    @property
    def is_named(self) -> bool:
        return self.name != str(self.code)

    def __str__(self) -> str:
        return f"{self.name} ({self.code})" if self.is_named else f"class {self.code}"


@dataclass(frozen=True)
class Legend:
    """Classes in the order of their codes."""

    classes: tuple[LandClass, ...]
    from_text: bool = False  # the labels were text, so the codes are only Tesela's numbering

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def codes(self) -> np.ndarray:
        return np.array([entry.code for entry in self.classes], np.int64)

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.classes]

    @property
    def dtype(self) -> np.dtype:
        """The smallest type that holds every code and a nodata value."""
        low, high = self.classes[0].code, self.classes[-1].code
        if low >= 0 and high <= 255 and len(self) < 256:
            return np.dtype(np.uint8)
        return np.dtype(np.uint16 if low >= 0 and high <= 65535 else np.int32)

    @property
    def nodata(self) -> int:
        """The highest value of `dtype` that is no class's code."""
        taken = set(self.codes.tolist())
        return next(value for value in count(np.iinfo(self.dtype).max, -1) if value not in taken)

    def indices(self, codes: np.ndarray) -> np.ndarray:
        """The place of each code in the legend, or its length for nodata and what is unknown."""
        if codes.dtype.kind == "u" and codes.itemsize <= 2:
            table = np.full(2 ** (8 * codes.itemsize), len(self), np.uint16)
            table[self.codes] = range(len(self))
            return table.take(codes)
        place = np.searchsorted(self.codes, codes).clip(max=len(self) - 1)
        return np.where(self.codes[place] == codes, place, len(self)).astype(np.uint16)

    def of_codes(self, codes: Iterable[int]) -> "Legend":
        """The legend of exactly these codes. One that is not known here is named by its number."""
        known = {entry.code: entry for entry in self.classes}
        wanted = sorted({int(code) for code in codes})
        classes = tuple(known.get(code, LandClass(code, str(code))) for code in wanted)
        return replace(self, classes=classes)

    def find(self, word: str) -> int | None:
        """The code that a user means by a class's name or number."""
        return self._by_name.get(name_key(word), whole_number(word))

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {name_key(entry.name): entry.code for entry in self.classes}

    def find_all(self, words: Iterable[str]) -> list[int]:
        """The codes of these classes. A name that is no class's is refused."""
        codes = {word: self.find(word) for word in words}
        for word, code in codes.items():
            if code is None:
                hint = nearest(word, self.names) if self.classes else "Give its code."
                raise SettingsError(f"There is no class '{word}'. {hint}")
        return [code for code in codes.values() if code is not None]

    def cutoffs(self, thresholds: Mapping[str, float]) -> tuple[float | None, ...]:
        """Each class's --threshold, or nothing if none has one."""
        by_code = {}
        for word, threshold in thresholds.items():
            if (code := self.find(word)) not in self.codes.tolist():
                raise SettingsError(
                    f"--threshold names '{word}'. The model has {some(self.classes, 12)}."
                )
            by_code[code] = threshold
        return tuple(map(by_code.get, self.codes.tolist())) if by_code else ()

    def renamed(self, names: Mapping[str, str]) -> "Legend":
        """Apply those of the user's names that are for these classes, and pass over the rest."""
        codes = {entry.code for entry in self.classes}
        return self.restyled({w: name for w, name in names.items() if self.find(w) in codes}, {})

    def restyled(self, names: Mapping[str, str], colours: Mapping[str, str]) -> "Legend":
        """Apply the user's names, and then their colours, each given by class name or code."""
        legend = self
        for attribute, wishes in (("name", names), ("colour", colours)):
            classes = {entry.code: entry for entry in legend.classes}
            for word, value in wishes.items():
                code = next((c for c in (legend.find(word), self.find(word)) if c in classes), None)
                if code is None:
                    hint = nearest(word, legend.names)
                    raise SettingsError(f"'{word}' is given a {attribute} but is no class. {hint}")
                classes[code] = replace(classes[code], **{attribute: value})  # type: ignore[arg-type]
            legend = replace(self, classes=tuple(classes.values()))
        return legend


def tidy_name(text: str) -> str:
    """One line of composed characters, with single spaces and no control characters."""
    printable = "".join(" " if unicodedata.category(c) == "Cc" else c for c in text)
    return " ".join(unicodedata.normalize("NFC", printable).split())


def name_key(text: str) -> str:
    """What two spellings of one class have in common."""
    return tidy_name(text).casefold()


def whole_number(text: str) -> int | None:
    """1 for '1', ' 01 ' or '1.0'; None for anything that is no whole number."""
    whole, _, fraction = text.strip().partition(".")
    return int(whole) if whole.removeprefix("-").isdecimal() and not fraction.strip("0") else None


def require_codes(values: np.ndarray, where: str) -> None:
    """Refuse distinct numbers that cannot be the codes of classes."""
    unfit = (values != np.round(values)) | (values < LOWEST_CODE) | (values > HIGHEST_CODE)
    if unfit.any():
        raise LabelError(
            f"{where} holds {values[unfit][0]:g}, which cannot be a class. "
            f"Classes are text, or whole numbers that fit in 32 bits. {REGRESSION_HINT}"
        )
    require_few_classes(len(values), where)


def require_few_classes(found: int, where: str) -> None:
    if found > limits.CLASSES:
        raise LabelError(
            f"{where} holds over {limits.CLASSES:,} different values, the most classes that "
            "Tesela takes. It looks like a measurement or an identifier rather than a class. "
            + REGRESSION_HINT
        )
