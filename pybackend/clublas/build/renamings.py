"""The BLAS and LAPACK under the other names of symbol_maps/manglings.toml."""

from collections.abc import Iterable
from typing import NamedTuple

from clublas.build.signatures import Signature
from clublas.build.variants import manglings


class Renamed:
    """To a template, a signature that differs only in its symbol."""

    def __init__(self, signature: Signature, symbol: str) -> None:
        self._signature, self.symbol = signature, symbol

    def __getattr__(self, name: str) -> object:
        return getattr(self._signature, name)


class Renaming(NamedTuple):
    prefix: str
    suffix: str
    integer_bytes: int

    def name(self, symbol: str) -> str:
        return self.prefix + symbol + self.suffix

    def of(self, signatures: Iterable[Signature]) -> list[Renamed]:
        """In levels 1 and 2 only a copy can gain, so the other calls may as well not pass through us."""
        gaining = (each for each in signatures if each.routine.level >= 3 or each.routine.operation == "copy")
        return [Renamed(each, self.name(each.symbol)) for each in gaining]


def renamings() -> list[Renaming]:
    return [Renaming(**row) for row in manglings()["renaming"]]
