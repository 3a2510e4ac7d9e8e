"""Group the flags in a command's help by the part of the settings that they come from."""

from collections import defaultdict
from typing import Any

from typer.core import TyperCommand

from tesela.settings import Settings

_TOPICS = {
    key: group.__name__.removesuffix("Settings") + " options"
    for group in Settings.__bases__
    for key in getattr(group, "model_fields", ())
}


class ByTopic(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if parameter.param_type_name == "argument":
                title = "Arguments"
            elif "-o" in parameter.opts:
                title = "Output"
            else:
                title = _TOPICS.get(parameter.name or "", "General options")
            sections[title].append(parameter.get_help_record(ctx))
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)
