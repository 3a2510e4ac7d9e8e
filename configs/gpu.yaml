# yaml-language-server: $schema=schema.json
#
# Train and classify on an NVIDIA GPU (docs/gpu.md):
#   make gpu                           installs the libraries, and checks them
#   tesela run gpu.yaml
#   tesela run gpu.yaml --device cpu   is the same job without one
# Paths are relative to this file. docs/settings.md lists every key.

device: cuda # stops if the GPU cannot be used; auto would carry on with the CPU
gpus: 1 # more share the tiles, and need dask-cuda

image: scene.SAFE
bands: [blue, green, red, nir, swir1, swir2]
labels: polygons.gpkg
field: class

features: [bands, indices, context] # computed on the GPU too
windows: [3, 9]
algorithm: xgboost # rf and gaussian-nb also train there. Every model classifies there
set: {max_depth: 8}
max_samples: 1000000
model: out/model.tesela # runs on a laptop too

map: out/map.tif
