"""Read a YAML file of bounded size, however its aliases expand."""

from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from tesela import limits
from tesela.errors import SettingsError
from tesela.parameters import tidy_key

_LONGEST_NUMBER = 100  # characters; the time to read one grows with their square


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(limits.CONFIG_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"Cannot read the config {path}: {error.strerror}.") from None
    try:
        _require_within(len(content), limits.CONFIG_BYTES, "bytes")
        return yaml.load(BytesIO(content), _Loader)  # from a stream, errors quote no line
    except SettingsError as error:
        raise SettingsError(f"{path} is too large for a config: {error}.") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError) as error:
        reason = " ".join(str(error).replace('in "<file>",', "at").split())
        raise SettingsError(f"{path} is not valid YAML: {reason:.300}") from None


def _require_within(count: int, most: int, things: str) -> None:
    if count > most:
        raise SettingsError(f"it has over {most:,} {things}")


class _Extent(NamedTuple):
    values: int
    characters: int
    levels: int


class _Loader(yaml.SafeLoader):
    """Counts each alias as what it stands for, and refuses a repeated key."""

    def __init__(self, stream: BytesIO) -> None:
        super().__init__(stream)
        self._extents: dict[yaml.Node, _Extent] = {}
        self._values = self._characters = self._level = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        values, characters = self._values, self._characters
        is_alias = self.check_event(yaml.AliasEvent)
        self._level += 1
        _require_within(self._level, limits.NESTING, "levels")
        node: Any = super().compose_node(parent, index)
        self._level -= 1
        if is_alias:  # one with no extent yet lies within what it stands for
            own = self._extents.get(node, _Extent(0, 0, limits.NESTING))
        elif isinstance(node, yaml.ScalarNode):
            own = _Extent(1, len(node.value), 1)
            if node.tag.endswith((":int", ":float")):
                _require_within(own.characters, _LONGEST_NUMBER, "digits in a number")
        else:
            is_pairs = isinstance(node, yaml.MappingNode)
            parts = [part for pair in node.value for part in pair] if is_pairs else node.value
            levels = max((self._extents[part].levels for part in parts), default=0)
            own = _Extent(self._values - values + 1, self._characters - characters, levels + 1)
        self._extents[node] = own
        self._values, self._characters = values + own.values, characters + own.characters
        _require_within(self._level + own.levels, limits.NESTING, "levels")
        _require_within(self._values, limits.CONFIG_VALUES, "values, counting its aliases")
        _require_within(self._characters, limits.CONFIG_BYTES, "bytes, counting its aliases")
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Of a repeated key, YAML would quietly keep the last."""
        seen = set()
        for key, _ in node.value:
            if (name := tidy_key(key.value)) in seen:
                raise yaml.MarkedYAMLError(None, None, f"'{name}' is given twice", key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)
