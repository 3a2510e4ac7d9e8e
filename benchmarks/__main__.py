"""Time Tesela beside its peers, on the same hardware, in one run."""

import argparse
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import ROOT, assessing, cpu, gpu
from benchmarks.data import Data
from benchmarks.models import has
from benchmarks.timing import print_header
from tesela.devices import find_gpu
from tesela.errors import DeviceError

DEMO = ROOT / "data" / "north-carolina"

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument(
    "image", nargs="*", default=sorted(map(str, DEMO.glob("lsat7_2000_[1-4]0.tif")))
)
parser.add_argument("--labels", default=str(DEMO / "strata.tif"))
parser.add_argument("--field")
parser.add_argument("--gpu", action="store_true", help="time the GPU path instead")
parser.add_argument("--side", type=int, help="of the large scene: 6144, or 10980 with --gpu")
parser.add_argument(
    "--only",
    choices=(
        "engine",
        "classify",
        "evaluate",
        "features",
        "smoothing",
        "reading",
        "suggesting",
        "scale",
        "cluster",
        "training",
    ),
    action="append",
)
arguments = parser.parse_args()

try:
    device = find_gpu() if arguments.gpu else None
except DeviceError as error:
    sys.exit(f"--gpu needs a GPU. {error}")
if arguments.image and has("real imagery", "rasterio", "dask", "pydantic"):
    data = Data.read(arguments.image, arguments.labels, arguments.field)
else:
    print("The image is synthetic.")
    data = Data.synthetic()

with TemporaryDirectory() as name:
    folder = Path(name)
    if device:
        print(f"On {device}.")
        parts = {
            "engine": partial(gpu.time_engine, device, data, 3072),
            "classify": partial(gpu.time_classify, device, data, folder, arguments.side or 10_980),
        }
    else:
        from benchmarks import cluster, features, reading, scale, smoothing, suggesting, training

        parts = {
            "engine": partial(cpu.time_engine, data),
            "classify": partial(cpu.time_classify, data, folder, arguments.side or 6144),
            "evaluate": partial(assessing.time_evaluate, data, folder, arguments.side or 10_980),
            "features": partial(features.time_features, data, folder),
            "smoothing": partial(smoothing.time_smoothing, data),
            "reading": partial(reading.time_reading, folder),
            "suggesting": partial(
                suggesting.compare_labels, arguments.image, arguments.labels, folder
            ),
            "scale": partial(scale.time_scale, data, folder, arguments.side or 13_000),
            "cluster": partial(cluster.time_cluster, data, folder, arguments.side or 4096),
            "training": partial(
                training.time_training, arguments.image, arguments.labels, arguments.field, folder
            ),
        }
    print_header()
    for part in arguments.only or parts:
        if part in parts:
            parts[part]()
