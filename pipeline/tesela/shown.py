"""What lets a result show itself in a notebook. `notebook/` does the work, and is loaded on use."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame


class Shown:
    def to_frame(self, kind: str | None = None) -> "DataFrame":
        """The main table, or the one of this kind. `docs/python.md` lists the kinds."""
        from tesela.notebook.frames import frame_of

        return frame_of(self, kind)

    def plot(self, kind: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the main picture, or the one of this kind, on these axes or on new ones."""
        from tesela.notebook.plots import plot

        return plot(self, kind, ax=ax)

    def _repr_html_(self) -> str:
        from tesela.notebook.html import html_of

        return html_of(self)
