"""The threads and memory of a job, and the tiles that fit them."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from dask.system import CPU_COUNT

if TYPE_CHECKING:
    from tesela.settings import Settings

_MIB = 2**20
GDAL_CACHE = 64 * _MIB  # tiles are whole blocks and each is read once, so more would be idle
_PROCESS = 256 * _MIB  # Python, the libraries and a model
_MOST_PER_WORKER, _LEAST_PER_WORKER, _USUAL_MEMORY = 192 * _MIB, 32 * _MIB, 512 * _MIB
_OUTPUT_BLOCK, _THIN_STRIP = 512, 32
_SMALLEST_TILE = 64 * 64


@dataclass(frozen=True)
class Budget:
    """The threads and memory that a job may use."""

    workers: int
    memory: int  # for the tiles in flight, from reading to compressing
    tile_size: int | None = None
    gdal_cache: int = GDAL_CACHE
    block_cache: int | None = None  # for blocks that straddle tiles; None for as they need
    halo: int = 0  # pixels that are classified around each tile, to smooth it
    scheduler: str | None = None

    @classmethod
    def of(cls, settings: "Settings | None" = None) -> "Budget":
        """The caches take their share of the user's memory, or of a small container's."""
        workers = (settings and settings.workers) or CPU_COUNT
        usual = min(workers * _MOST_PER_WORKER, max(_USUAL_MEMORY, workers * _LEAST_PER_WORKER))
        budget = cls(workers, usual)
        if settings:
            budget = replace(budget, tile_size=settings.tile_size, scheduler=settings.scheduler)
        memory: int | None = settings.memory if settings else None
        if not memory and (room := (_container_memory() - _PROCESS) * 0.6) < 3 * usual:
            memory = int(min(max(room, 16 * _MIB), usual * 1.6))
        if not memory:
            return budget
        gdal, blocks = min(memory // 8, GDAL_CACHE), memory // 4
        return replace(budget, memory=memory - gdal - blocks, gdal_cache=gdal, block_cache=blocks)

    @property
    def total(self) -> int:
        return self.memory + self.gdal_cache + (self.block_cache or 0)

    def less(self, held: int) -> "Budget":
        """What is left for tiles while so many bytes are held."""
        return replace(self, memory=max(self.memory - held, self.memory // 8))

    def tile_shape(
        self, shape: tuple[int, int], block: tuple[int, int], pixel_bytes: int, most: int
    ) -> tuple[int, int]:
        """Rows and columns of a tile of at most `most` pixels, where each costs `pixel_bytes`.

        Tiles are whole blocks of the file where those fit, so that each is decoded once, and
        of the output too, so that each is encoded once.
        """
        if self.tile_size:
            return self.tile_size, self.tile_size
        share = math.ceil(shape[0] * shape[1] / self.workers)
        side = math.isqrt(self.memory // self.workers // pixel_bytes)
        room = max(side - 2 * self.halo, 2 * self.halo) ** 2  # a smaller tile is nearly all halo
        pixels = max(min(room, most, share), _SMALLEST_TILE)
        if block[1] >= shape[1] and pixels // block[1] < 8 * self.halo:  # and so is a thin one
            block = 1, 1
        # Decoding a thin strip for two tiles costs less than encoding their shared blocks twice.
        thick = 1 if block[0] <= _THIN_STRIP else block[0], block[1]
        rows, columns = (
            min(math.lcm(own, _OUTPUT_BLOCK), math.ceil(length / own) * own)
            for own, length in zip(thick, shape, strict=True)
        )
        if rows * columns <= pixels:
            block = rows, columns
        elif block[0] * block[1] > pixels:
            block = (1, min(block[1], pixels))
        columns = _even_part(shape[1], max(math.isqrt(pixels), 1), block[1])
        columns = min(columns, max(pixels // block[0] // block[1], 1) * block[1])
        return _even_part(shape[0], pixels // min(columns, shape[1]), block[0]), columns


@cache
def _container_memory(root: Path = Path("/")) -> float:
    """The lowest limit of this process's control groups, and of those that they are nested in."""
    limits, groups = [math.inf], root / "sys/fs/cgroup"
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            own = Path(line.split(":", 2)[2].lstrip("/"))
            for group in (own, *own.parents):
                for file in (group / "memory.max", "memory" / group / "memory.limit_in_bytes"):
                    with suppress(OSError, ValueError):  # "max" is no limit
                        limits.append(int((groups / file).read_text()))
    return min(limits)


def _even_part(length: int, most: int, block: int) -> int:
    """A multiple of `block`, at most `most` if that can be, that cuts `length` into like parts."""
    blocks = math.ceil(length / block)
    parts = math.ceil(blocks / max(most // block, 1))
    return math.ceil(blocks / parts) * block
