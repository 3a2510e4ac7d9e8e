"""Sort things into groups, in order of first appearance."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Key = TypeVar("Key")


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[int]]:
    """The places of the items that share each key."""
    groups: dict[Key, list[int]] = {}
    for place, item in enumerate(items):
        groups.setdefault(key(item), []).append(place)
    return groups


def clustered(items: Iterable[Item], are_alike: Callable[[Item, Item], bool]) -> list[list[Item]]:
    """Each item joins the first cluster whose first item it is like."""
    clusters: list[list[Item]] = []
    for item in items:
        cluster = next((each for each in clusters if are_alike(each[0], item)), None)
        if cluster is None:
            clusters.append(cluster := [])
        cluster.append(item)
    return clusters
