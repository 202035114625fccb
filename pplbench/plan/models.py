"""Builds a model from its name and arguments."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pplbench.errors import InputError
from pplbench.models.base import Model
from pplbench.records.plugins import ModelInfo
from pplbench.registry.catalogue import Catalogue
from pplbench.registry.discovery import discover
from pplbench.spec.reading import plain
from pplbench.spec.schema import arguments
from pplbench.spec.validation import validated


def get_model(name: str, /, **args: Any) -> Model:
    """The installed model of this name. Raises `InputError` for a wrong name or argument."""
    catalogue = discover()
    info = catalogue.model(name)
    return build_model(catalogue, info, model_args(info, plain(args), Path()))


def model_args(info: ModelInfo, given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    return validated(given, arguments(info.args), ("model", "args"), folder)


def build_model(catalogue: Catalogue, info: ModelInfo, args: Mapping[str, Any]) -> Model:
    try:
        model_class = catalogue.code.load(info.code)
    except Exception as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        remedy = (
            f"Install the package that provides {missing!r}" if missing else "Repair its plugin"
        )
        raise InputError(
            f"model.class: {info.name} cannot load: {type(error).__name__}: {error}. {remedy}."
        ) from error
    return model_class(**args)
