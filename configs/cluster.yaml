# yaml-language-server: $schema=schema.json
#
# Map many scenes on a Dask cluster (docs/clusters.md):
#   dask scheduler                               prints its address
#   dask worker tcp://ADDRESS:8786 --nthreads 4  on each machine
#   tesela run cluster.yaml
# Workers need this version of Tesela, and the scenes under the same absolute paths or as URLs.
# Paths are relative to this file. docs/settings.md lists every key.

scheduler: tcp://127.0.0.1:8786 # keep it on a private network: it runs whatever it is sent
tile_size: 1024 # smaller tiles keep more workers busy; under 512 they cost more than they gain

# One model from the labels of several scenes. It is fitted on this machine.
scenes:
  - {image: scenes/north.SAFE, labels: north.gpkg}
  - {image: scenes/south.SAFE, labels: south.gpkg}
field: class
bands: [blue, green, red, nir, swir1, swir2]
model: out/model.tesela

# A map for each of these. After a stop, the same command carries on.
image: [scenes/north.SAFE, scenes/south.SAFE, scenes/east.SAFE]
map: out/maps/
