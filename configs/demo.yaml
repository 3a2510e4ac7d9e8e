# yaml-language-server: $schema=schema.json
# Raleigh, North Carolina, from Landsat 7. `make demo` fetches the data and runs this file.
# Paths are relative to this file. docs/settings.md lists every key.
image:
  - ../data/north-carolina/lsat7_2000_10.tif
  - ../data/north-carolina/lsat7_2000_20.tif
  - ../data/north-carolina/lsat7_2000_30.tif
  - ../data/north-carolina/lsat7_2000_40.tif
  - ../data/north-carolina/lsat7_2000_50.tif
bands: [blue, green, red, nir, swir1]

labels: ../data/north-carolina/landsat96_polygons.shp
field: id # the class codes; their names come from the column beside it
algorithm: auto
model: ../out/demo/model.tesela

map: ../out/demo/map.tif
confidence: ../out/demo/confidence.tif
probabilities: ../out/demo/probabilities.tif

reference: ../data/north-carolina/landsat96_points.shp
report: ../out/demo/report
