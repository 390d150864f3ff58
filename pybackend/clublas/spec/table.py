"""symbol_maps/routines.toml and the files that continue it, as objects, one per exported routine."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from clublas.precision import PRECISIONS, Precision
from clublas.resources import read_table
from clublas.spec.formula import Formula

INTERFACES = {  # that offer a file's rows, unless a row says otherwise
    "routines.toml": ("fortran", "cublas", "handle", "blas", "cblas", "clblas", "clblast"),
    "extensions.toml": ("handle",),
    "lapack.toml": ("lapack", "cusolver"),
    "spectral.toml": ("lapack",),
}
FACTORISATIONS = 4  # their level
LESSER = "min"
ONLY_COMPLEX = ("rwork", "lrwork")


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
    optional: bool = False
    over: str | None = None
    unless_failed: bool = False
    zero_if_idle: bool = False
    written: Formula | None = None
    filled: Formula | None = None
    is_passed: bool = True  # to the operation
    is_checked: bool = True
    at_most: Extent | None = None
    rule: Formula | None = None
    least: Formula | None = None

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
    on_handle: str | None
    overlays: tuple[Argument, ...]  # outputs that lie over an argument
    sizes: tuple[tuple[str, Formula], ...]
    operands: Formula | None
    workspace: Formula | None

    def __getitem__(self, name: str) -> Argument:
        return next(argument for argument in self.arguments if argument.name == name)

    def __contains__(self, name: str) -> bool:
        return any(argument.name == name for argument in self.arguments)

    @property
    def arrays(self) -> list[Argument]:
        return [argument for argument in self.arguments if argument.kind in ("array", "small")]

    @property
    def as_on_handles(self) -> "Routine":
        """Their requests have the same words in every precision, so that one function can choose among those."""
        return replace(self, arguments=tuple(it for it in self.arguments if it.name not in ONLY_COMPLEX))

    @property
    def result_precision(self) -> Precision | None:
        """None for a subroutine or an index."""
        kinds = {"element": self.precision, "real": self.precision.real, "double": PRECISIONS["d"]}
        return kinds.get(self.result or "")


def _formula(text: str | None) -> Formula | None:
    return Formula(text) if text else None


def _array(name: str, position: int, element: Precision, level: int, array: dict[str, Any]) -> Argument:
    fields: dict[str, Any] = {"may_be_empty": level == 3 and "intent" not in array} | array
    fields |= {key: _formula(array.get(key)) for key in ("written", "filled")}
    fields["shape"] = tuple(map(Extent.parse, array["shape"]))
    return Argument(name, "small" if array.get("storage") == "small" else "array", position, element, **fields)


def _arguments(row: dict[str, Any], level: int, precision: Precision, kinds: dict[str, Any]) -> Iterator[Argument]:
    names = [name for name in row["arguments"].split() if precision.is_complex or name not in ONLY_COMPLEX]
    for position, name in enumerate(names, 1):
        element = precision.real if name in row.get("real", ()) else precision
        if name in row.get("arrays", {}) and name not in row.get("kinds", {}):
            yield _array(name, position, element, level, row["arrays"][name])
        else:
            kind = row.get("kinds", {}).get(name) or next(kind for kind, names in kinds.items() if name in names)
            most = row.get("at_most", {}).get(name)
            yield Argument(
                name,
                kind,
                position,
                element,
                (kinds["option"] | row.get("letters", {})).get(name, "").format(T="C" if precision.is_complex else "T"),
                is_passed=kind in ("scalar", "scalars", "number") or name in ("side", *row.get("passed", ())),
                is_checked=name not in row.get("unchecked", ()),
                at_most=Extent.parse(most) if most else None,
                rule=_formula(row.get("rules", {}).get(name)),
                least=_formula(row.get("least", {}).get(name)),
            )


def spelled(pattern: str, precision: Precision, **fields: str) -> str:
    return pattern.format(sy="he" if precision.is_complex else "sy", **fields)


def _name(pattern: str, letter: str) -> str:
    precision = PRECISIONS[letter]
    real = precision.real.letter
    return spelled(pattern, precision, p=letter, r=real, rp=real + letter if precision.is_complex else letter)


def _routine(pattern: str, row: dict[str, Any], level: int, letter: str, kinds: dict[str, Any]) -> Routine:
    precision, names = PRECISIONS[letter], row["arguments"].split()
    overlays = {name: array for name, array in row.get("arrays", {}).items() if "over" in array}
    return Routine(
        name=_name(pattern, letter),
        family=spelled(pattern, precision, p="", r="", rp=""),
        level=level,
        summary=row["summary"],
        precision=precision,
        arguments=tuple(_arguments(row, level, precision, kinds)),
        operation=row.get("operation", pattern),
        result=row.get("result"),
        flops=tuple(map(Extent.parse, row.get("flops", ["0"]))),
        interfaces=tuple(row["only"]),
        on_handle=row.get("on_handle"),
        overlays=tuple(_array(name, 0, precision, level, array) for name, array in overlays.items()),
        sizes=tuple((name, Formula(text)) for name, text in row.get("sizes", {}).items() if name not in names),
        operands=_formula(row.get("operands")),
        workspace=_formula(row.get("workspace")),
    )


def _whole(row: dict[str, Any], rows: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """With all that it takes from those that it is like. Their tables are merged key by key."""
    if "like" not in row:
        return row
    first, *others = (rows[name] for name in row["like"].split())
    whole = dict(_whole(first, rows))
    for key, value in (item for part in (*others, row) for item in part.items()):
        whole[key] = whole.get(key, {}) | value if isinstance(value, dict) else value
    return whole


@cache
def _rows() -> dict[str, tuple[str, dict[str, Any], int, str]]:
    helpers = read_table("symbol_maps", "routines.toml")["helpers"]
    rows = {name: (name, {"only": ("fortran", "cublas")} | row, 0, "s") for name, row in helpers.items()}
    for level, (file, interfaces) in product((1, 2, 3, FACTORISATIONS), INTERFACES.items()):
        own = read_table("symbol_maps", file).get(f"level{level}", ())
        named = {row["name"]: row for row in own}
        for row in (_whole(row, named) for row in own):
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
