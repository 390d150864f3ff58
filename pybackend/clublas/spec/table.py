"""symbol_maps/routines.toml as objects, one per exported routine."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from clublas.precision import PRECISIONS, Precision
from clublas.resources import read_table

INTERFACES = ("fortran", "cublas", "blas", "cblas", "clblas", "clblast")


class Extent(NamedTuple):
    """A size: `first`, or `second` when `option` does not have its first letter."""

    first: str
    second: str
    option: str | None

    @staticmethod
    def parse(text: str) -> "Extent":
        if "?" not in text:
            return Extent(text, text, None)
        option, _, first, _, second = text.split()
        return Extent(first, second, option)


@dataclass(frozen=True)
class Argument:
    name: str
    kind: str
    position: int  # counted from 1, as XERBLA counts
    precision: Precision
    letters: str = ""
    storage: str = "full"
    shape: tuple[Extent, ...] = ()
    intent: str = "in"
    structure: str = "general"
    op: str | None = None
    forward: bool = False

    @property
    def spacing(self) -> str | None:
        """The name of this array's increment or leading dimension."""
        return {"vector": f"inc{self.name}", "full": f"ld{self.name}", "band": f"ld{self.name}"}.get(self.storage)


@dataclass(frozen=True)
class Routine:
    name: str
    family: str
    level: int  # 0 for a helper
    summary: str
    precision: Precision
    arguments: tuple[Argument, ...]
    operation: str
    result: str | None
    flops: tuple[Extent, ...]
    interfaces: tuple[str, ...]

    def __getitem__(self, name: str) -> Argument:
        return next(argument for argument in self.arguments if argument.name == name)

    def __contains__(self, name: str) -> bool:
        return any(argument.name == name for argument in self.arguments)

    @property
    def arrays(self) -> list[Argument]:
        return [argument for argument in self.arguments if argument.kind in ("array", "small")]

    @property
    def result_precision(self) -> Precision | None:
        """None for a subroutine or an index."""
        kinds = {"element": self.precision, "real": self.precision.real, "double": PRECISIONS["d"]}
        return kinds.get(self.result or "")


def _arguments(row: dict[str, Any], precision: Precision, kinds: dict[str, Any]) -> Iterator[Argument]:
    for position, name in enumerate(row["arguments"].split(), 1):
        element = precision.real if name in row.get("real", ()) else precision
        if array := row.get("arrays", {}).get(name):
            kind = "small" if array.get("storage") == "small" else "array"
            yield Argument(name, kind, position, element, **array | {"shape": tuple(map(Extent.parse, array["shape"]))})
        else:
            kind = next(kind for kind, names in kinds.items() if name in names)
            yield Argument(name, kind, position, element, (kinds["option"] | row.get("letters", {})).get(name, ""))


def _routine(pattern: str, row: dict[str, Any], level: int, letter: str, kinds: dict[str, Any]) -> Routine:
    precision = PRECISIONS[letter]
    real = precision.real.letter
    return Routine(
        name=pattern.format(p=letter, r=real, rp=real + letter if precision.is_complex else letter),
        family=pattern.format(p="", r="", rp=""),
        level=level,
        summary=row["summary"],
        precision=precision,
        arguments=tuple(_arguments(row, precision, kinds)),
        operation=row.get("operation", pattern),
        result=row.get("result"),
        flops=tuple(map(Extent.parse, row.get("flops", ["0"]))),
        interfaces=tuple(row.get("only", INTERFACES if level else ("fortran", "cublas"))),
    )


@cache
def routines() -> dict[str, Routine]:
    """Helpers, then levels 1, 2 and 3, by name without prefix: alloc, dgemm."""
    table = read_table("symbol_maps", "routines.toml")
    found = [_routine(name, row, 0, "s", table["kinds"]) for name, row in table["helpers"].items()]
    for level in (1, 2, 3):
        for row in table[f"level{level}"]:
            found += [_routine(row["name"], row, level, letter, table["kinds"]) for letter in row["precisions"]]
    return {routine.name: routine for routine in found}


def offered_by(interface: str) -> list[Routine]:
    return [routine for routine in routines().values() if interface in routine.interfaces]
