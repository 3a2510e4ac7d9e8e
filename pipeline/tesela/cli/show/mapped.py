"""Maps as text for the terminal."""

from typing import TYPE_CHECKING

from tesela.cli.text import DEVICES, class_table, counts, plain_table, print_paths
from tesela.layers import LAYERS
from tesela.settings import Settings

if TYPE_CHECKING:
    from tesela.jobs.scenes import Maps
    from tesela.mapping.files import MapSummary


def maps(found: "Maps", settings: Settings) -> None:
    if not isinstance(found, dict):
        class_map(found, settings)
        return
    print(f"\nAll {len(found):,} scenes are mapped.")
    rows = ([each.path, *counts([sum(each.pixels), each.nodata])] for each in found.values())
    plain_table(["Map", "Pixels", "No data"], rows)


def class_map(summary: "MapSummary", settings: Settings) -> None:
    total = sum(summary.pixels)
    device = DEVICES[summary.device]
    of_classes = len(summary.legend) > 1
    done = "Classified" if of_classes else f"Predicted {summary.legend.names[0]} for"
    print(f"\n{done} {total:,} pixels on the {device}; {summary.nodata:,} have no data.")
    if of_classes:
        _shares(summary)
    if summary.outside is not None:
        share = summary.outside / max(total, 1)
        print(f"{share:.1%} of the map is outside the area of applicability: unlike any sample.")
    print_paths(Map=summary.path, **{name.title(): getattr(settings, name) for name in LAYERS})


def smoothed(summary: "MapSummary") -> None:
    _shares(summary)
    print_paths(Map=summary.path)


def _shares(summary: "MapSummary") -> None:
    shares = [f"{n / max(sum(summary.pixels), 1):.1%}" for n in summary.pixels]
    class_table(summary.legend.classes, {"Pixels": counts(summary.pixels), "Share": shares})
