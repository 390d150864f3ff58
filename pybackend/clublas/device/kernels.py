"""Families of kernels. A plan names a member by arithmetic, and a member is built when a call first needs it."""

import ctypes
from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

from clublas.core.format import structure
from clublas.device.compiler import Compiler, Recipe

Record = structure("kernel")
RECORD_BYTES = ctypes.sizeof(Record)
EVERY_GRID = 0b11


class Choice(NamedTuple):
    """As the value of a template's variable: `options[index]`, where the index may be a symbol, and leaves no guard.
    An option that is a dict sets several variables."""

    options: Sequence[Any]
    chosen: int


class Family:
    """One member for each way to set the variables that have `options`."""

    def __init__(self, number: int, common: Recipe, options: dict[str, Sequence[Any]]) -> None:
        self.common, self.options = common, options
        count = prod(map(len, options.values()))
        self.records = (Record * count)(*[Record(family=number, member=member) for member in range(count)])
        self.built: dict[int, Any] = {}

    def recipe(self, member: int) -> Recipe:
        variables = dict(self.common.variables)
        for name, options in reversed(self.options.items()):
            member, index = divmod(member, len(options))
            variables |= options[index] if isinstance(options[index], dict) else {name: options[index]}
        return self.common._replace(variables=variables)


class Kernel(NamedTuple):
    family: Family
    member: int  # may be a symbol

    @property
    def int_ptr(self) -> int:
        return ctypes.addressof(self.family.records) + self.member * RECORD_BYTES

    @property
    def threads(self) -> int:
        """In a family whose members all have as many."""
        return int(self.family.common.variables["threads"])

    def __repr__(self) -> str:
        return self.family.common.template


class Kernels:
    def __init__(self, compiler: Compiler) -> None:
        self.compiler = compiler
        self.families: list[Family] = []
        self._by_key: dict[str, Family] = {}

    def family(self, common: Recipe, options: dict[str, Sequence[Any]]) -> Family:
        key = repr((common, options))
        if key not in self._by_key:
            self._by_key[key] = Family(len(self.families), common, options)
            self.families.append(self._by_key[key])
        return self._by_key[key]

    def at(self, address: int) -> Kernel:
        record = Record.from_address(address)
        return Kernel(self.families[record.family], record.member)

    def build(self, addresses: Sequence[int]) -> None:
        """The compiler may let the lock go, so another thread may have been first."""
        wanted = [self.at(address) for address in addresses]
        recipes = [family.recipe(member) for family, member in wanted]
        likely = [
            family.recipe(member)
            for family in dict.fromkeys(family for family, _ in wanted)
            for member in range(len(family.records))
            if member not in family.built and (family, member) not in wanted
        ]
        for (family, member), recipe, made in zip(wanted, recipes, self.compiler.build(recipes, likely), strict=True):
            record = family.records[member]
            record.handle, record.threads = family.built.setdefault(member, made).int_ptr, recipe.variables["threads"]
            if self.compiler.finishes_at_load:
                record.launched = EVERY_GRID
