"""symbol_maps/routines.toml and the files that continue it, as objects, one per exported routine."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from clublas.precision import PRECISIONS, Precision
from clublas.resources import read_table

INTERFACES = {  # that offer a file's rows, unless a row says otherwise
    "routines.toml": ("fortran", "cublas", "handle", "blas", "cblas", "clblas", "clblast"),
    "extensions.toml": ("handle",),
    "lapack.toml": ("lapack", "cusolver"),
}
FACTORISATIONS = 4  # their level
LESSER = "min"


class Extent(NamedTuple):
    """A size: `first`, or `second` when `option` does not have its first letter. The option LESSER picks the lesser."""

    first: str
    second: str
    option: str | None

    @staticmethod
    def parse(text: str) -> "Extent":
        if text.startswith(LESSER):
            option, first, second = text.split()
            return Extent(first, second, option)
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
    factor: str = "alpha"
    holds: str | None = None
    listed: bool = False
    pivoted: bool = False
    may_be_null: bool = False
    may_be_empty: bool = False
    is_passed: bool = True  # to the operation
    is_checked: bool = True
    at_most: Extent | None = None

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
    on_handle: str | None = None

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


def _arguments(row: dict[str, Any], level: int, precision: Precision, kinds: dict[str, Any]) -> Iterator[Argument]:
    for position, name in enumerate(row["arguments"].split(), 1):
        element = precision.real if name in row.get("real", ()) else precision
        if array := row.get("arrays", {}).get(name):
            kind = "small" if array.get("storage") == "small" else "array"
            fields = {"may_be_empty": level == 3 and "intent" not in array} | array
            fields["shape"] = tuple(map(Extent.parse, array["shape"]))
            yield Argument(name, kind, position, element, **fields)
        else:
            kind = row.get("kinds", {}).get(name) or next(kind for kind, names in kinds.items() if name in names)
            most = row.get("at_most", {}).get(name)
            yield Argument(
                name,
                kind,
                position,
                element,
                (kinds["option"] | row.get("letters", {})).get(name, ""),
                is_passed=kind in ("scalar", "scalars") or name in ("side", *row.get("passed", ())),
                is_checked=name not in row.get("unchecked", ()),
                at_most=Extent.parse(most) if most else None,
            )


def _name(pattern: str, letter: str) -> str:
    real = PRECISIONS[letter].real.letter
    return pattern.format(p=letter, r=real, rp=real + letter if PRECISIONS[letter].is_complex else letter)


def _routine(pattern: str, row: dict[str, Any], level: int, letter: str, kinds: dict[str, Any]) -> Routine:
    precision = PRECISIONS[letter]
    return Routine(
        name=_name(pattern, letter),
        family=pattern.format(p="", r="", rp=""),
        level=level,
        summary=row["summary"],
        precision=precision,
        arguments=tuple(_arguments(row, level, precision, kinds)),
        operation=row.get("operation", pattern),
        result=row.get("result"),
        flops=tuple(map(Extent.parse, row.get("flops", ["0"]))),
        interfaces=tuple(row["only"]),
        on_handle=row.get("on_handle"),
    )


@cache
def _rows() -> dict[str, tuple[str, dict[str, Any], int, str]]:
    helpers = read_table("symbol_maps", "routines.toml")["helpers"]
    rows = {name: (name, {"only": ("fortran", "cublas")} | row, 0, "s") for name, row in helpers.items()}
    for level, (file, interfaces) in product((1, 2, 3, FACTORISATIONS), INTERFACES.items()):
        for row in read_table("symbol_maps", file).get(f"level{level}", ()):
            for letter in row["precisions"]:
                rows[_name(row["name"], letter)] = row["name"], {"only": interfaces} | row, level, letter
    return rows


@cache
def routine_named(name: str) -> Routine:
    """A program reads only the rows that it calls."""
    return _routine(*_rows()[name], read_table("symbol_maps", "routines.toml")["kinds"])


@cache
def routines() -> dict[str, Routine]:
    """Helpers, then level by level, by name without prefix: alloc, dgemm."""
    return {name: routine_named(name) for name in _rows()}


def offered_by(interface: str) -> list[Routine]:
    return [routine for routine in routines().values() if interface in routine.interfaces]
