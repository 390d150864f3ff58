"""symbol_maps/clblas_helpers.toml as objects, one per exported function."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from clublas.resources import read_table

QUEUEING = ("queue", "wait_count", "waits", "event")


class Helper(NamedTuple):
    symbol: str
    action: str
    types: dict[str, str]  # of its parameters, in order

    @property
    def sent(self) -> list[str]:
        """The parameters that a request begins with. It ends as a routine's does, with the queue and the events."""
        return [name for name in self.types if name not in (*QUEUEING, "status")]


def _members(row: dict[str, Any], table: dict[str, Any]) -> Iterator[Helper]:
    def typed(names: list[str], own: dict[str, str]) -> dict[str, str]:
        return {name: (table["types"] | own).get(name, "size_t") for name in names}

    names = row["parameters"].split()
    if "action" in row:
        yield Helper(f"clblas{row['name']}", row["action"], typed(names, {}))
    for verb in row.get("verbs", ()):
        symbol, own = f"clblas{verb}{row['name']}", table["verbs"][verb]
        yield Helper(symbol, verb.lower(), typed([*names, *QUEUEING[:-1]], own))
        yield Helper(f"{symbol}Async", verb.lower(), typed([*names, *QUEUEING], own | row.get("in_async", {})))


@cache
def helpers_of_clblas() -> dict[str, Helper]:
    table = read_table("symbol_maps", "clblas_helpers.toml")
    return {helper.symbol: helper for row in table["helper"] for helper in _members(row, table)}
