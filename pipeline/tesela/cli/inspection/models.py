"""What a model holds, and whether it suits an image."""

from dataclasses import asdict
from typing import Any

import tesela
from tesela.classifier import Classifier
from tesela.cli import show
from tesela.cli.inspection.findings import Findings
from tesela.cli.json_output import model_record
from tesela.cli.text import class_table, plain_table
from tesela.errors import TeselaError, some
from tesela.rules.branches import is_one_tree
from tesela.scene.scene import Scene
from tesela.settings import Settings

_SHOWN_LEVELS = 5  # of a tree


def describe_model(model: Classifier, settings: Settings, found: Findings) -> None:
    made, found.model = model.provenance, _facts(model)
    print(f"Parameters: {some((f'{key}={value}' for key, value in made.parameters.items()), 20)}")
    print(f"Made with {some(f'{name} {version}' for name, version in made.versions.items())}")
    print(f"Features: {some(model.features, 100)}\n")
    rows = [
        [
            b.name or b.file_tag or n,
            b.role or "",
            len(b.dates) or "",
            "unknown" if None in (b.low, b.high) else f"{b.low:.4g} to {b.high:.4g}",
        ]
        for n, b in enumerate(model.bands, 1)
    ]
    plain_table(["Band", "Role", "Dates", "Values in training"], rows)
    if made.samples:
        show.model(model, Settings.of())
    else:
        print(f"\nImported from a {made.algorithm}.")
        if not model.is_regression:
            class_table(model.legend.classes, {})
    if settings.rules:
        model.save_rules(settings.rules, overwrite=settings.overwrite)
        print(f"Rules: {settings.rules}")
    elif is_one_tree(model) and not model.is_regression:
        print(f"\n{model.rules(_SHOWN_LEVELS)}--rules FILE.txt or FILE.svg writes them all.")


def try_model(scene: Scene, settings: Settings, found: Findings) -> None:
    model = tesela.load_model(settings.need("model"))
    found.model = _facts(model) | {"suits": False}
    try:
        model.for_tiles(scene, settings.model_copy(update={"device": "cpu"}), ())
    except TeselaError as error:
        found.trouble.append(str(error))
    else:
        found.model["suits"] = True
        print("\nThe model suits this image.")


def _facts(model: Classifier) -> dict[str, Any]:
    return model_record(model) | {"bands": list(map(asdict, model.bands))}
