# yaml-language-server: $schema=schema.json
#
# Map crops or land use from a cloudy time series: tesela run time-series.yaml
# Paths are relative to this file. docs/settings.md lists every key.

# Products of one place on different dates are a series, and each date's clouds are masked.
# For a NetCDF or Zarr cube, name it alone. For loose files, see docs/images.md.
image:
  - scenes/april.SAFE
  - scenes/june.SAFE
  - scenes/july.SAFE
  - scenes/september.SAFE
bands: [green, red, nir, swir1]

labels: fields.gpkg
field: crop

# Summaries of each pixel's clear dates. Unlike single dates, they carry over to another year.
features: [ndvi, percentiles, gapfill]
percentiles: [10, 50, 90]
gapfill_days: 30 # a value a month, on straight lines between the clear dates
max_samples: 50000 # the largest crops give way
model: out/model.tesela

map: out/crops.tif
min_hectares: 0.1 # smaller patches join their neighbours

reference: checked.gpkg # other fields than those trained on
reference_field: crop
report: out/report
