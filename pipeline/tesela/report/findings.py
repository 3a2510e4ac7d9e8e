"""All that the HTML report shows."""

from dataclasses import dataclass

import numpy as np

from tesela.assessment.overlay import cell_shape, cell_side
from tesela.assessment.pairing import MAP, Pairing
from tesela.assessment.results import Assessment
from tesela.budget import Budget
from tesela.mapping.origin import Origin
from tesela.model.history import Signatures
from tesela.report.signatures import reference_signatures
from tesela.scene.classmap import ClassMap
from tesela.scene.scene import Scene


@dataclass(frozen=True)
class ErrorGrid:
    """Square cells over the map, from its first row and column. The last may reach past it."""

    side: int  # pixels
    samples: np.ndarray  # (rows, columns)
    errors: np.ndarray


@dataclass(frozen=True)
class Findings:
    assessment: Assessment
    mapped: ClassMap
    places: dict[int, int]  # each of the map's codes, as an index into the assessment's classes
    reference_path: str
    errors: ErrorGrid
    image: Scene | None
    origin: Origin | None  # None for a map made elsewhere
    signatures: Signatures | None  # of the training samples if there is an origin
    budget: Budget  # for reading the pictures

    @classmethod
    def of(
        cls, found: Assessment, pairing: Pairing, image: Scene | None, budget: Budget
    ) -> "Findings":
        grid, counts, tally = pairing.mapped.grid, pairing.counts, pairing.tally()
        shape = cell_shape(grid)
        samples, errors = (
            np.bincount(counts.cell, values, shape[0] * shape[1]).astype(np.int64).reshape(shape)
            for values in (tally.count, tally.count * (tally.truth != tally.mapped))
        )
        origin = pairing.origins[0]
        signatures = origin.provenance.signatures if origin else None
        if image and not origin:
            signatures = reference_signatures(pairing, image, budget)
        return cls(
            found,
            pairing.mapped,
            pairing.matching.places[MAP],
            pairing.reference.path,
            ErrorGrid(cell_side(grid), samples, errors),
            image,
            origin,
            signatures,
            budget,
        )
