# yaml-language-server: $schema=schema.json
#
# Assess someone else's map, and report its areas:
#   1. tesela sample --config assessment.yaml
#   2. In QGIS, fill in the column 'class' of sample.gpkg with what is really at each point.
#   3. tesela evaluate --config assessment.yaml
# Paths are relative to this file. docs/settings.md lists every key.

map: landcover.tif
map_nodata: 0 # only if the file does not declare it
names: {1: Forest, 2: Cropland, 3: Water} # or legend: a table, or a style from QGIS

# Step 1 draws points at random within each class of the map.
sample: sample.gpkg
target_error: 0.02 # the standard error of overall accuracy. Half of it takes four times the points
min_per_class: 50 # so that rare classes get intervals too

# Step 3 weighs each point by the area that it stands for.
reference: sample.gpkg
reference_field: class
design: stratified
report: out/report # report.html, and the hectares with their 95 % intervals in classes.csv
