"""Results as text for the terminal."""

from tesela.cli.show.assessments import assessment, comparison, sample, suggestions
from tesela.cli.show.mapped import maps, smoothed
from tesela.cli.show.models import model

__all__ = ["assessment", "comparison", "maps", "model", "sample", "smoothed", "suggestions"]
