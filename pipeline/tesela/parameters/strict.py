"""What every model of settings or parameters is made of."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from tesela.errors import nearest


class Strict(BaseModel):
    """A frozen model in which an unknown key is an error that suggests the nearest one."""

    model_config = ConfigDict(
        frozen=True, defer_build=True, coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        tidy = {tidy_key(key): value for key, value in values.items()}
        for key in tidy.keys() - cls.model_fields.keys():
            raise ValueError(f"'{key}' is unknown. {nearest(key, cls.model_fields)}")
        return tidy


def tidy_key(key: object) -> str:
    return str(key).strip().lower().replace("-", "_").replace("color", "colour")


def lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _none_as_word(value: Any) -> Any:
    return None if lower_case(value) in ("none", "null") else value


AnyCase, NoneAsWord = BeforeValidator(lower_case), BeforeValidator(_none_as_word)
Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(gt=0, le=1)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
