"""The threads and memory of a job, and the tiles that fit them."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dask.system import CPU_COUNT

if TYPE_CHECKING:
    from tesela.settings import Settings

_MEMORY_PER_WORKER = 192 * 2**20
_SMALLEST_TILE = 64 * 64


@dataclass(frozen=True)
class Budget:
    """The threads and memory that a job may use."""

    workers: int
    memory: int
    tile_size: int | None = None
    scheduler: str | None = None

    @classmethod
    def of(cls, settings: "Settings | None" = None) -> "Budget":
        workers = (settings and settings.workers) or CPU_COUNT
        memory = (settings and settings.memory) or workers * _MEMORY_PER_WORKER
        given = (settings.tile_size, settings.scheduler) if settings else ()
        return cls(workers, memory, *given)

    def tile_shape(
        self, shape: tuple[int, int], block: tuple[int, int], pixel_bytes: int, most: int
    ) -> tuple[int, int]:
        """Rows and columns of a tile of at most `most` pixels, where each costs `pixel_bytes`.

        Tiles are whole blocks of the file where those fit, so that each is decoded once.
        """
        if self.tile_size:
            return self.tile_size, self.tile_size
        share = math.ceil(shape[0] * shape[1] / self.workers)
        pixels = max(min(self.memory // self.workers // pixel_bytes, most, share), _SMALLEST_TILE)
        if block[0] * block[1] > pixels:
            block = (1, min(block[1], pixels))
        columns = _even_part(shape[1], max(math.isqrt(pixels), 1), block[1])
        columns = min(columns, max(pixels // block[0] // block[1], 1) * block[1])
        return _even_part(shape[0], pixels // min(columns, shape[1]), block[0]), columns


def _even_part(length: int, most: int, block: int) -> int:
    """A multiple of `block`, at most `most` if that can be, that cuts `length` into like parts."""
    blocks = math.ceil(length / block)
    parts = math.ceil(blocks / max(most // block, 1))
    return math.ceil(blocks / parts) * block
