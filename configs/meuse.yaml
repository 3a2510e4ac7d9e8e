# yaml-language-server: $schema=schema.json
# Zinc in the topsoil of the Meuse's flood plain, in mg/kg, from 155 samples: a regression.
# `python scripts/fetch_demo_data.py data/north-carolina` fetches the data, as `make demo` does.
image:
  - ../data/meuse/chnl_dist.tif
  - ../data/meuse/dem.tif
  - ../data/meuse/dist.tif
  - ../data/meuse/ffreq.tif
  - ../data/meuse/landimg2.tif
  - ../data/meuse/landimg3.tif
  - ../data/meuse/landimg4.tif
  - ../data/meuse/mrvbf.tif
  - ../data/meuse/rsp.tif
  - ../data/meuse/slope.tif
  - ../data/meuse/soil.tif
  - ../data/meuse/twi.tif

task: regression
labels: ../data/meuse/meuse.shp
field: zinc
model: ../out/meuse/model.tesela

map: ../out/meuse/zinc.tif
applicability: ../out/meuse/applicability.tif
