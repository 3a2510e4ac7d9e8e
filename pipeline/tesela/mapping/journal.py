"""The compressed pieces of a raster, and the tiles that they came from, safe from any crash."""

import errno
import json
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from rasterio.windows import Window

from tesela.mapping.blocks import Piece

Block = tuple[int, int, int, int]  # level, row, column and band

_COMMIT_SECONDS = 1.0  # each commit waits for the disk, so tiles share them
_BLOCK = "level, row, col, band"
_SCHEMA = f"""
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA page_size = 16384;
    PRAGMA secure_delete = OFF;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS tiles (x, y, width, height, counts, UNIQUE (x, y, width, height));
    CREATE TABLE IF NOT EXISTS pieces ({_BLOCK}, y, x, height, width, is_whole, data);
    CREATE INDEX IF NOT EXISTS blocks ON pieces ({_BLOCK}, is_whole);
"""


class Journal:
    """An SQLite file, for any thread. A tile is in it with all of its pieces, or not at all."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock, self._committed = path, threading.Lock(), time.monotonic()
        with self._reporting():
            self._database = sqlite3.connect(path, check_same_thread=False)

    def __enter__(self) -> "Journal":
        with self._changing([]):
            self._database.executescript(_SCHEMA)
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock, suppress(sqlite3.Error):  # which would hide the error that ends the job
            try:
                self._database.commit()
            finally:
                self._database.close()

    def tiles(self) -> dict[Window, list[int]]:
        return {Window(*row[:4]): json.loads(row[4]) for row in self._rows("SELECT * FROM tiles")}

    def add(self, window: Window, pieces: Sequence[Piece], counts: Sequence[int] = ()) -> None:
        tile = *map(int, window.flatten()), json.dumps(counts)
        with self._changing(pieces):
            self._database.execute("REPLACE INTO tiles VALUES (?, ?, ?, ?, ?)", tile)

    def unjoined(self, level: int) -> list[Block]:
        """The blocks that are in parts, or that two runs of the job have both made."""
        return self._rows(
            f"SELECT {_BLOCK} FROM pieces WHERE level = ? GROUP BY {_BLOCK} "
            "HAVING count() > 1 OR NOT min(is_whole)",
            level,
        )

    def parts(self, block: Block) -> list[Piece]:
        rows = self._rows(f"SELECT * FROM pieces WHERE ({_BLOCK}) = (?, ?, ?, ?)", *block)
        return [Piece(*row) for row in rows]

    def replace(self, block: Block, pieces: Sequence[Piece]) -> None:
        with self._changing(pieces):
            self._database.execute(f"DELETE FROM pieces WHERE ({_BLOCK}) = (?, ?, ?, ?)", block)

    def size(self) -> int:
        return int(self._rows("SELECT total(length(data)) FROM pieces")[0][0])

    def blocks(self, level: int) -> Iterator[tuple[int, int, int, bytes]]:
        """The row, column, band and bytes of each, in that order."""
        query = f"SELECT row, col, band, data FROM pieces WHERE level = ? ORDER BY {_BLOCK}"
        with self._reporting():
            yield from self._database.execute(query, (level,))

    def _rows(self, query: str, *values: int) -> list[tuple]:
        with self._lock, self._reporting():
            return self._database.execute(query, values).fetchall()

    @contextmanager
    def _changing(self, pieces: Sequence[Piece]) -> Iterator[None]:
        """Make a change and add the pieces, or do neither."""
        with self._lock, self._reporting():
            try:
                yield
                self._database.executemany(f"INSERT INTO pieces VALUES ({'?, ' * 9}?)", pieces)
                if time.monotonic() - self._committed > _COMMIT_SECONDS:
                    self._database.commit()
                    self._committed = time.monotonic()
            except BaseException:
                self._database.close()  # which undoes the changes since the last commit, for good
                raise

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, sqlite3.ProgrammingError) as error:  # or closed by one
            raise OSError(errno.ENOSPC, "saving its tiles failed") from error
        except sqlite3.DatabaseError as error:
            raise OSError(f"the saved tiles are damaged. Delete {self._path.parent}") from error
