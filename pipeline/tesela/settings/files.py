"""The files that each step writes."""

from tesela.layers import LAYERS

WRITES = {  # the settings that name them
    "train": ("model",),
    "classify": ("map", *LAYERS),
    "features": ("stack",),
    "init": ("new_config",),
    "smooth": ("smoothed",),
    "sample": ("sample",),
    "suggest": ("sample",),
}
RESULTS = {  # their names, in the folder `report`
    "evaluate": (
        "metrics.json",
        "report.html",
        "agreement.tif",
        "summary.csv",
        "classes.csv",
        "confusion_counts.csv",
        "confusion_shares.csv",
    ),
    "compare": ("comparison.json", "differences.csv"),
    "change": ("transitions.json", "change.tif", "transitions_pixels.csv", "transitions_ha.csv"),
}
