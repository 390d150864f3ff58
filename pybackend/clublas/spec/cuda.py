"""The tables of cuda mode's libraries: symbol_maps/cudart.toml describes them."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

from clublas.resources import read_table
from clublas.spec.device_properties import attribute_constants


def expand(patterns: str) -> list[str]:
    """a{b,c} d is ab, ac and d."""
    choices = [[piece.split(",") for piece in re.split("[{}]", pattern)] for pattern in patterns.split()]
    return ["".join(pieces) for pattern in choices for pieces in product(*pattern)]


def constants(patterns: str) -> dict[str, int]:
    """Numbered as C numbers an enumeration."""
    found, value = {}, -1
    for constant in expand(patterns):
        name, _, given = constant.partition("=")
        found[name] = value = int(given) if given else value + 1
    return found


@dataclass(frozen=True)
class Library:
    name: str
    table: dict[str, Any]

    def names(self, key: str) -> list[str]:
        return expand(self.table.get(key, ""))

    def short_name(self, symbol: str) -> str:
        """What the header's macros let a program call it."""
        if "renamed" not in self.table:
            return symbol.replace("_v2", "")
        return next((name for name, renamed in self.table["renamed"].items() if renamed == symbol), symbol)

    def _enums(self, section: str) -> dict[str, dict[str, int]]:
        return {kind: constants(patterns) for kind, patterns in self.table.get(section, {}).items()}

    @property
    def shared_enums(self) -> dict[str, dict[str, int]]:
        return self._enums("shared_enums")

    @property
    def enums(self) -> dict[str, dict[str, int]]:
        """With the statuses, and the runtime's attributes."""
        found = {self.table["status"]: self.statuses} if "statuses" in self.table else {}
        if self.name == "cudart":
            found["cudaDeviceAttr"] = attribute_constants()
        return found | self._enums("enums")

    @property
    def statuses(self) -> dict[str, int]:
        found = {name: value for name, (value, _) in self.table["statuses"].items()}
        return found | constants(self.table.get("other_statuses", ""))

    @property
    def declared_but_absent(self) -> list[str]:
        names = self.names("absent") + self.names("unrun") + self.names("launches")
        hidden = self.table.get("undeclared", ())
        return [name for name in names if not name.startswith(hidden) and name != "cudaLaunchKernel"]

    @property
    def flags(self) -> dict[str, int]:
        return constants(self.table.get("flags", ""))


@cache
def library(name: str) -> Library:
    return Library(name, read_table("symbol_maps", f"{name}.toml"))
