"""An analyst's script: python train_peer.py LIBRARY IMAGE LABELS UNSEEN.npy GUESSES.npy

It prints when its fit ended, so that neither scoring it nor leaving counts against it.
"""

import sys
import time
from importlib import import_module

import numpy as np
import rasterio

library, image, labels, unseen, guesses = sys.argv[1:]
with rasterio.open(image) as bands, rasterio.open(labels) as classes:
    pixels, codes = bands.read(), classes.read(1)
    labelled = codes != classes.nodata
forest = import_module(f"{library}.ensemble").RandomForestClassifier(100, random_state=0, n_jobs=-1)
forest.fit(pixels[:, labelled].T.astype(np.float32), codes[labelled])
print(time.time())

np.save(guesses, forest.predict(np.load(unseen)))
