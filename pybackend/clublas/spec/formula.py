"""The small expressions in the tables' rows."""

from collections.abc import Mapping
from functools import cached_property
from types import CodeType
from typing import Any

from clublas.integers import greater, lesser

FUNCTIONS = {"__builtins__": {}, "min": lesser, "max": greater}


class Formula:
    """Python's syntax, on a call's arguments by name. They may be symbolic."""

    def __init__(self, text: str) -> None:
        self.text = " ".join(text.split())

    @cached_property
    def _code(self) -> CodeType:
        return compile(self.text, "<symbol_maps>", "eval")

    def __call__(self, values: Mapping[str, Any]) -> Any:
        return eval(self._code, FUNCTIONS, values)
