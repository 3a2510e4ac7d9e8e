from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from tesela.config import load_settings
from tesela.config.schema import config_schema
from tesela.errors import SettingsError

VALIDATOR = Draft202012Validator(config_schema())
EXAMPLES = [p.read_text() for p in sorted((Path(__file__).parents[1] / "configs").glob("*.yaml"))]
GOOD = [
    "image: a.tif\nbands: red,nir\nscale: 0.0001\nwindows: 3,5\nignore: [0, cloud]",
    "image: [a.tif, b.tif]\nlabels: [a.gpkg, b.gpkg]\nmask: 4\nmask_values: [3, 8-10]",
    "algorithm: RF\nset: [trees=5]\nmax-samples: 500\nmemory: 2GB\nnodata: none\nseed:",
    "colors: {water: '#1f5fbf'}\ncrosswalk: {Forest: [41, 42]}\ncrs: 3035\ndates: 2021-06-30",
    "scenes: [{image: a.tif, labels: a.gpkg}]\nsensor: Sentinel-2\ntexture_measures: [ASM]",
]
BAD = ["imgae: a.tif", "algorithm: forest", "windows: [3, 999]", "max-samples: 1", "image: {a: b}"]


def test_it_is_a_schema():
    assert Draft202012Validator.check_schema(VALIDATOR.schema) is None


@pytest.mark.parametrize("text", EXAMPLES + GOOD + BAD, ids=lambda text: text[:20])
def test_the_schema_accepts_what_the_loader_does(here, text):
    Path("a.yaml").write_text(text)
    try:
        loads = bool(load_settings("a.yaml", {}))
    except SettingsError:
        loads = False
    as_editors_read_it = yaml.safe_load(text.replace("2021-06-30", "'2021-06-30'"))
    assert VALIDATOR.is_valid(as_editors_read_it) == loads == (text not in BAD)
