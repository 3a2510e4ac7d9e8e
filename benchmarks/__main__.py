"""Time Tesela beside its peers, on the same hardware, in one run."""

import argparse
import sys
from importlib import import_module
from inspect import signature
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import ROOT
from benchmarks.data import Data
from benchmarks.models import has
from benchmarks.timing import print_header
from tesela.devices import find_gpu
from tesela.errors import DeviceError

DEMO = ROOT / "data" / "north-carolina"

# Each function is given the arguments that it names.
PARTS = {
    "engine": "cpu.time_engine",
    "corners": "cpu.time_corners",
    "classify": "cpu.time_classify",
    "rows": "small.time_rows",
    "simple": "small.time_simple_models",
    "commands": "commands.time_commands",
    "training": "training.time_training",
    "evaluate": "assessing.time_evaluate",
    "features": "features.time_features",
    "smoothing": "smoothing.time_smoothing",
    "reading": "reading.time_reading",
    "scale": "scale.time_scale",
    "cluster": "cluster.time_cluster",
    "auto": "accuracy.compare_auto",
    "imbalance": "accuracy.compare_remedies",
    "suggesting": "suggesting.compare_labels",
}
GPU_PARTS = {"engine": "gpu.time_engine", "classify": "gpu.time_classify"}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument(
    "image", nargs="*", default=sorted(map(str, DEMO.glob("lsat7_2000_[1-4]0.tif")))
)
parser.add_argument("--labels", default=str(DEMO / "strata.tif"))
parser.add_argument("--field")
parser.add_argument("--gpu", action="store_true", help="time the GPU path instead")
parser.add_argument("--side", type=int, help="of the large scenes")
parser.add_argument("--only", choices=PARTS, action="append")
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
    if device:
        print(f"On {device}.")
    print_header()
    offered = vars(arguments) | {"data": data, "folder": Path(name), "gpu": device}
    parts = GPU_PARTS if device else PARTS
    for part in (part for part in arguments.only or parts if part in parts):
        module, function = parts[part].split(".")
        run = getattr(import_module(f"benchmarks.{module}"), function)
        needs = signature(run).parameters.items()
        run(
            **{
                key: offered[key]
                for key, need in needs
                if offered[key] or need.default is need.empty
            }
        )
