# yaml-language-server: $schema=schema.json
#
# Map a Sentinel-2 scene from a few polygons:
#   tesela inspect --config sentinel-2.yaml    shows the bands, the samples and any trouble ahead
#   tesela run sentinel-2.yaml
# Paths are relative to this file. docs/settings.md lists every key.

image: scene.SAFE # or its zip. It is scaled to reflectance, and its clouds are masked
bands: [blue, green, red, rededge1, nir, swir1, swir2] # leave this out to use them all

# Draw each class in several places: validation holds out whole polygons.
labels: polygons.gpkg # in any CRS
field: class # the column of names or codes

features: [bands, indices] # NDVI and the other indices that these bands allow
algorithm: rf # auto tries several, and takes minutes
model: out/model.tesela

map: out/map.tif
majority: 3 # removes specks
confidence: out/confidence.tif
applicability: out/applicability.tif # where the scene is unlike every polygon: label there next
