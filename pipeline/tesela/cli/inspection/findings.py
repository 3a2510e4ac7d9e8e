"""What `inspect` has printed, for --json."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass
class Findings:
    """The facts of whichever were inspected, and a sentence for each trouble ahead."""

    image: dict[str, Any] | None = None
    labels: dict[str, Any] | None = None
    model: dict[str, Any] | None = None
    trouble: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
