"""Reads the package's data folders: tables and fypp templates."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent


@cache
def folder(name: str) -> Path:
    """It is inside an installed package, and at the top of a checkout."""
    return PACKAGE / name if (PACKAGE / name).is_dir() else PACKAGE.parents[1] / name


def parse_toml(name: str, text: bytes) -> dict[str, Any]:
    import tomllib  # a program whose tables are cached parses none

    return tomllib.loads(text.decode())


parse: Callable[[str, bytes], dict[str, Any]] = parse_toml  # a linked program has one that keeps its results


@cache
def read_table(package: str, name: str) -> dict[str, Any]:
    return parse(name, (folder(package) / name).read_bytes())


def render(package: str, template: str, **variables: object) -> str:
    import fypp  # a program whose kernels are cached renders nothing

    root = folder(package)
    evaluator = fypp.Evaluator()
    evaluator.updatelocals(**variables)
    renderer = fypp.Renderer(evaluator)
    processor = fypp.Processor(fypp.Parser(includedirs=[str(root)]), fypp.Builder(), renderer)
    return str(processor.process_file(str(root / template)))
