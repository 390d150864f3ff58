"""A routine's C declaration under one convention (symbol_maps/conventions.toml), for the templates."""

import re
from functools import cache
from typing import Any, NamedTuple

from clublas.build.formulas import in_c
from clublas.resources import read_table
from clublas.spec.table import LESSER, Argument, Extent, Routine, offered_by


@cache
def convention(name: str) -> dict[str, Any]:
    own = read_table("symbol_maps", "conventions.toml")[name]
    base = convention(own["like"]) if "like" in own else {"pass": {}, "enums": {}}
    return {**base, **own} | {table: base[table] | own.get(table, {}) for table in ("pass", "enums")}


class Form(NamedTuple):
    """A declaration, and the statement start that hands a function's value to the caller."""

    returns: str
    parameters: list[str]
    deliver: str = "return"

    @property
    def declaration(self) -> str:
        return ", ".join(self.parameters) or "void"

    @property
    def passing(self) -> str:
        return ", ".join(re.split(r"[ *]", parameter)[-1] for parameter in self.parameters)


class Signature:
    def __init__(self, routine: Routine, name: str, **fields: str) -> None:
        """`fields` fill the convention's rules, in place of its own."""
        self.routine, self._convention, self._fields = routine, convention(name), fields
        self._parameters: list[str] = []
        self.declared: dict[str, str] = {}  # each argument's parameters
        self.words_of: dict[str, list[str]] = {}  # each argument's C expressions for the request
        self.values: dict[str, str] = {}  # a C expression for each size and option
        self.layout = "'C'"
        self.result_words = ["0", "0", "0"]
        if "layout" in self._convention["enums"] and routine.level > 1:
            self._parameters.append(f"{self._convention['enums']['layout']['type']} layout")
            self.layout = "layout_letter(layout)"
        for argument in routine.arguments:
            self._add(argument)
            if argument.position == 1 and routine.result and "trailing" in self._convention:
                self._add_result_buffer()
        if routine.operation in self._convention.get("scratch", ()):
            self._parameters.append("cl_mem scratch")
        if "trailing" in self._convention:
            self._parameters += self._convention["trailing"].split(", ")
        form = Form("", self._parameters)
        self.declaration, self.passing = form.declaration, form.passing

    def _is_among(self, key: str, argument: Argument) -> bool:
        return f"{self.routine.operation}.{argument.name}" in self._convention.get(key, ())

    def _rule(self, argument: Argument) -> tuple[str, str]:
        rules, enums, kind = self._convention["pass"], self._convention["enums"], argument.kind
        enum = argument.name.rstrip("ab") if argument.name.startswith("trans") else argument.name
        if kind == "option" and enum in enums:
            value = f"{enum}_letter({{0}})"
            if enum == "trans" and len(argument.letters) == 2 and self._convention.get("either_transpose"):
                value = f"{value} == 'T' || {value} == 'C' ? '{argument.letters[1]}' : {value}"
            return f"{enums[enum]['type']} {{0}}", value
        if self._is_among("by_value", argument):
            return "{type} {0}", "&{0}, 0"
        special = {
            "scalar": "" if argument.precision.is_complex else "real_scalar",
            "size": "depth" if argument.name == "k" and self.routine.level == 3 else "",
            "array": "listed_array"
            if "alphas" in self.routine
            else "pointer_list"
            if argument.listed
            else argument.holds,
        }.get(kind)
        declare, value = rules.get(special) or rules.get(kind) or rules["size"]
        return declare, value

    def _add(self, argument: Argument) -> None:
        precision = argument.precision
        is_const = argument.intent == "in" and not self._is_among("writable", argument)
        fields = {"type": self._convention["types"][precision.letter], "const": "const " * is_const} | self._fields
        fields["bytes"] = str(precision.size)
        declare, value = (text.format(argument.name, **fields) for text in self._rule(argument))
        self._parameters += declare.split(", ")
        self.declared[argument.name], self.values[argument.name] = declare, value
        if argument.kind == "scalar" and not self._convention.get("scalars_by_address"):
            part = f"bits({value}, {{}}, {precision.real.size})"
            self.words_of[argument.name] = [part.format(0), part.format(1) if precision.is_complex else "0"]
        else:
            self.words_of[argument.name] = [value] if argument.kind == "number" else value.split(", ")

    def _add_result_buffer(self) -> None:
        routine = self.routine
        by_element = routine.result == "element" or self._convention["real_results"] == "element"
        unit = 4 if routine.result == "index" else (routine.precision if by_element else routine.precision.real).size
        self._parameters += "cl_mem result", "size_t result_offset"
        offset = f"result_offset > SIZE_MAX / 32 ? SIZE_MAX / 2 : result_offset * {unit}"
        self.result_words = ["result", offset, str(self._convention["first_index"])]

    @property
    def words(self) -> list[str]:
        return [word for words in self.words_of.values() for word in words]

    @property
    def symbol(self) -> str:
        name = self.routine.name
        camel = name.title().replace("_", "") if "_" in name else name.capitalize()
        indexed = f"i{name[1:].capitalize()}" if self.routine.result == "index" else camel
        indexed = self._convention.get("spelled", {}).get(name, indexed)
        return str(self._convention["symbol"].format(name=name, Name=camel, iName=indexed))

    @property
    def returns(self) -> str:
        """Subroutines return their status, since some callers declare them as functions."""
        precision = self.routine.result_precision
        if precision:
            return str(self._convention["types"][precision.letter])
        return "int" if "*" not in self._convention["pass"]["size"][0] else "clublas_int"

    @property
    def result(self) -> str:
        precision = self.routine.result_precision
        return f"{precision.letter if precision else 'index'}_result(&call.reply)"

    def returning(self, abi: dict[str, bool]) -> Form:
        precision = self.routine.result_precision
        if precision and precision.is_complex and abi["complex_by_pointer"]:
            return Form("void", [f"{self.returns} *result", *self._parameters], "*result =")
        return Form("double" if self.returns == "float" and abi["real_as_double"] else self.returns, self._parameters)

    @property
    def returning_as_cblas(self) -> Form:
        precision = self.routine.result_precision
        if precision and precision.is_complex:
            return Form("void", [*self._parameters, f"{self.returns} *result"], "*result =")
        if self.routine.result == "index":  # counted from 0
            return Form("size_t", self._parameters, "return -(call.reply.result.integer > 0) +")
        return Form(self.returns, self._parameters)

    @property
    def sizes_only(self) -> str:
        """The parameters that describe the operands' shapes and places."""
        return ", ".join(p for p in self._parameters if p.startswith(("size_t", self._convention["prefix"])))

    def _value(self, name: str) -> str:
        """Of an argument, or of one of the row's further sizes."""
        return self.values.get(name) or in_c(dict(self.routine.sizes)[name].text, self._value)

    def size(self, extent: Extent) -> str:
        """A C expression."""

        def value(text: str) -> str:
            return "(" + re.sub(r"[a-z_]+", lambda name: f"(uint64_t)({self._value(name[0])})", text) + ")"

        if extent.option is None:
            return value(extent.first)
        if extent.option == LESSER:
            return f"({value(extent.first)} < {value(extent.second)} ? {value(extent.first)} : {value(extent.second)})"
        letter = "l" if extent.option == "side" else "n"
        return f"(({self.values[extent.option]} | 32) == '{letter}' ? {value(extent.first)} : {value(extent.second)})"

    @property
    def flops(self) -> str:
        factor = "UINT64_C(4)" if self.routine.precision.is_complex else "UINT64_C(1)"
        sized = f"({self.values['n']} > 0) * " if self.routine.level == 1 and "n" in self.routine else ""
        return sized + " * ".join([factor, *map(self.size, self.routine.flops)])

    @property
    def bytes(self) -> str:
        """What a call on host arrays copies, at most."""
        return " + ".join(
            " * ".join(
                [str(array.precision.size * (2 if array.intent == "inout" else 1)), *map(self.size, array.shape)]
            )
            for array in self.routine.arrays
        )

    @property
    def codes(self) -> list[tuple[str, str]]:
        """Per argument, and then for the result: the status if it is invalid, and if it is too small."""
        table, prefix = self._convention["codes"], self._convention["prefix"]

        def pair(first: str, second: str, letter: str = "") -> tuple[str, str]:
            letter = {"z": "y"}.get(letter, letter).upper()
            return prefix + table[first].format(X=letter), prefix + table[second].format(X=letter)

        pairs = []
        for argument in self.routine.arguments:
            if argument.kind == "array":
                shape = "vector" if argument.storage == "vector" else "matrix"
                pairs.append(pair(f"bad_{shape}", f"short_{shape}", argument.name))
            elif argument.kind == "small":
                pairs.append(pair("bad_result", "short_result"))
            else:
                key = next(key for key in (argument.name, argument.kind, "other") if key in table)
                pairs.append(pair(key, key, argument.name[-1]))
        return [*pairs, pair("bad_result", "short_result")]


def signatures(interface: str, name: str | None = None) -> list[Signature]:
    """Of the routines that `interface` offers, under its own convention or the one called `name`."""
    return [Signature(routine, name or interface) for routine in offered_by(interface)]
