"""All that the HTML report shows."""

from dataclasses import dataclass

import numpy as np

from tesela.assessment.cells import Cells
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
    """What lies in each of the `Cells` of a map."""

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
        cells, counts, tally = Cells(pairing.mapped.grid), pairing.counts, pairing.tally()
        samples, errors = (
            np.bincount(counts.cell, values, np.prod(cells.shape)).astype(int).reshape(cells.shape)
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
            ErrorGrid(cells.side, samples, errors),
            image,
            origin,
            signatures,
            budget,
        )
