"""Draw the README's picture from the demo's map: python scripts/demo_picture.py docs/demo.png"""

import sys

import matplotlib.pyplot as plt

import tesela
from tesela.config import load_settings

settings = load_settings("configs/demo.yaml", {})
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="compressed")
tesela.open_scene(settings.image, bands=settings.bands).plot(ax=left)
tesela.plot(settings.map, ax=right)
for axes in (left, right):
    axes.set_title("")
    axes.set_axis_off()
figure.savefig(sys.argv[1], dpi=90)
