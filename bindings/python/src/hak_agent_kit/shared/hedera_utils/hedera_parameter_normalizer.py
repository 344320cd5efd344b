"""Reading a tool's parameters."""

from typing import Any, TypeVar

from pydantic import BaseModel

Model = TypeVar("Model", bound=BaseModel)


class HederaParameterNormaliser:
    """For a tool's `normalize_params`."""

    @staticmethod
    def parse_params_with_schema(params: Any, schema: type[Model]) -> Model:
        """`params` as an instance of `schema`, or a `ValueError`."""
        return schema.model_validate(params)
