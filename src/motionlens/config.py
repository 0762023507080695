"""Reading the settings of all studies, from a scale's file and the user's keys."""

from collections.abc import Mapping
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from motionlens.core.errors import InputError
from motionlens.core.section import overlay
from motionlens.studies.census.settings import CensusSettings
from motionlens.studies.combined.settings import CombinedSettings
from motionlens.studies.diagnosis.settings import DiagnosisSettings
from motionlens.studies.profile.settings import ProfileSettings
from motionlens.studies.speed.settings import SpeedSettings

DEFAULT_SCALE = "laptop"

_parse = lru_cache(yaml.safe_load)  # a command loads its settings several times


class AllSettings(
    DiagnosisSettings, CensusSettings, CombinedSettings, SpeedSettings, ProfileSettings
):
    """Every key of config/*.yaml. docs/reference/settings.md is made of the keys' docstrings."""


def load_settings(
    folder: Path, overrides: Mapping[str, Any], origin: str = "--config"
) -> AllSettings:
    """Lay `overrides`, which came from `origin`, over their scale's files in `folder`."""
    scales = {file.stem: file for file in sorted(folder.glob("*.yaml"))}
    scale = str(overrides.get("scale", DEFAULT_SCALE))
    if scale not in scales:
        raise InputError(f"{origin}: scale: there is no {scale!r}; accepted: {', '.join(scales)}")
    name = f"{folder.name}/{scales[scale].name}"
    defaults: dict[str, Any] = {}
    for file in *sorted(folder.glob("common/*.yaml")), scales[scale]:
        defaults = overlay(defaults, _read(file, file.relative_to(folder.parent).as_posix()))
    try:
        return AllSettings.model_validate(overlay(defaults, overrides) | {"scale": scale})
    except ValidationError as error:
        key, cause = _explain(error)
        culprit = origin if _is_valid(defaults | {"scale": scale}) else name
        raise InputError(f"{culprit}: {'.'.join(map(str, key))}: {cause}") from None


def _read(file: Path, name: str) -> dict[str, Any]:
    try:
        settings = deepcopy(_parse(file.read_bytes()))
    except yaml.YAMLError as error:
        raise InputError(f"{name}: is not YAML: {' '.join(str(error).split())}") from error
    if not isinstance(settings, dict):
        raise InputError(f"{name}: must hold keys and values")
    return settings


def _explain(error: ValidationError) -> tuple[list[int | str], str]:
    first = error.errors()[0]
    key = [part for part in first["loc"] if part != "[key]"]
    if first["type"] == "setting":  # raised by `refuse`
        return [*key, *first["ctx"]["key"]], first["ctx"]["cause"]
    if first["type"] == "missing":
        return key, "is required"
    return key, f"{first['msg'].replace('Input should', 'must')}, not {first['input']!r}"


def _is_valid(settings: Mapping[str, Any]) -> bool:
    try:
        AllSettings.model_validate(settings)
    except ValidationError:
        return False
    return True
