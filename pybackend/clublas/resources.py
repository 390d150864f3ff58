"""Reads the package's data folders: tables and fypp templates."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent


@cache
def folder(name: str) -> Path:
    """It is inside an installed package, and at the top of a checkout."""
    return PACKAGE / name if (PACKAGE / name).is_dir() else PACKAGE.parents[1] / name


@cache
def read_table(package: str, name: str) -> dict[str, Any]:
    return tomllib.loads((folder(package) / name).read_text(encoding="utf-8"))


def render(package: str, template: str, **variables: object) -> str:
    import fypp  # a program whose kernels are cached renders nothing

    root = folder(package)
    evaluator = fypp.Evaluator()
    evaluator.updatelocals(**variables)
    renderer = fypp.Renderer(evaluator)
    processor = fypp.Processor(fypp.Parser(includedirs=[str(root)]), fypp.Builder(), renderer)
    return str(processor.process_file(str(root / template)))
