"""The `tesela classify` command on worker processes, beside as many threads."""

from pathlib import Path

from benchmarks.data import Data
from benchmarks.loopback import loopback
from benchmarks.models import Fitted
from benchmarks.process import save_model
from benchmarks.timing import print_row, run_tesela

_TILE = 1024


def time_cluster(data: Data, folder: Path, side: int = 4096) -> None:
    """The best of two runs, so workers have their imports, though they get the model anew."""
    image = data.enlarged(side).write(folder / "cluster.tif")
    model = save_model(Fitted.forest(*data.training(data.features())), folder)
    job = "classify", image, "--model", model, "-o", folder / "map.tif", "--overwrite"
    job += "--device", "cpu", "--tile-size", _TILE
    with loopback(folder) as cluster:
        for count in (1, 2):
            threads, _ = run_tesela(*job, "--workers", count, repeats=2)
            cluster.add_workers(1)
            own, _ = run_tesela(*job, "--workers", count, "--scheduler", cluster.address, repeats=2)
            print_row(
                f"Forest, {side:,} x {side:,} pixels, worker processes: {count}",
                own,
                {"as many threads": threads},
                f", {side**2 / own / 1e6:.1f} million pixels a second",
            )
