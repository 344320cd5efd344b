"""Builds the wheel with maturin, which by itself packs either a module or a command and not both."""

import json
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin
from maturin import (
    build_sdist,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]

SCRIPTS = Path(__file__).parent / "data" / "scripts"
SCRIPTS.mkdir(parents=True, exist_ok=True)


def build_wheel(
    wheel_directory: str, config_settings: Mapping[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    """Builds `hak`, and has maturin put it among the wheel's scripts."""
    build = ["cargo", "build", "--release", "--locked", "--package", "hak-cli"]
    messages = subprocess.check_output([*build, "--message-format", "json-render-diagnostics"])
    programs = [json.loads(line).get("executable") for line in messages.splitlines()]
    shutil.copy([program for program in programs if program][-1], SCRIPTS)
    return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))
