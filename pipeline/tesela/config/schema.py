"""A JSON Schema of configs, for editors. It accepts values in the ways that people write them."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from tesela.parameters import lower_case
from tesela.settings import Settings
from tesela.settings.kinds import as_mapping

_SCALAR = {"type": ["string", "number"]}
_PAIRS = {"type": "array", "items": {"type": "string", "pattern": "="}}


def config_schema() -> dict[str, Any]:
    schema = Settings.model_json_schema(schema_generator=_AsWritten)
    keys = {
        key: {"description": field["description"], "anyOf": [field, {"type": "null"}]}
        for key, field in schema["properties"].items()
    }
    keys["labels"]["anyOf"].append({"type": "array", "items": {"type": "string"}})
    spellings = {
        f"^{key.replace('_', '[-_]').replace('colour', 'colou?r')}$": {
            "$ref": f"#/properties/{key}"
        }
        for key in keys
        if "_" in key or "colour" in key
    }
    return {
        "$schema": _AsWritten.schema_dialect,
        **schema,
        "title": "Tesela config",
        "properties": keys,
        "patternProperties": spellings,
        "additionalProperties": False,
    }


def _any_case(character: str) -> str:
    return f"[{character}{character.upper()}]" if character.isalpha() else character


class _AsWritten(GenerateJsonSchema):
    """Widens the type of each value that is tidied before it is checked."""

    def str_schema(self, schema: Any) -> dict[str, Any]:
        return super().str_schema(schema) | ({} if "pattern" in schema else _SCALAR)

    def function_before_schema(self, schema: Any) -> dict[str, Any]:
        tidy, function = super().function_before_schema(schema), schema["function"]["function"]
        choices = [word for each in tidy.get("anyOf", [tidy]) for word in each.get("enum", ())]
        if function is lower_case and choices:
            words = ("".join(_any_case(c) for c in word) for word in choices)
            return {"anyOf": [tidy, {"type": "string", "pattern": f"^({'|'.join(words)})$"}]}
        if tidy.get("type") == "array":  # a lone item, or several between commas
            is_parsed = tidy["items"].keys() & {"prefixItems", "format"}  # ranges and dates
            return {"anyOf": [{"type": "array"} if is_parsed else tidy, _SCALAR]}
        if "additionalProperties" in tidy:
            return {"anyOf": [tidy if function is as_mapping else {"type": "object"}, _PAIRS]}
        return tidy
