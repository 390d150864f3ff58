"""Puts clBLAS or CLBlast behind the cblas_* names, and runs a CBLAS tester through them in both layouts.

Neither interface takes an empty operand or calls XERBLA. So the testers' inputs lose the size 0 and the error exits,
and the adapter returns at once from the empty calls that remain.
"""

import re
from pathlib import Path

from blat.testers import Tester
from clublas.build import libraries, toolchain
from clublas.build.signatures import Signature, convention
from clublas.build.variants import Variant
from clublas.resources import render
from clublas.spec.table import Argument, Routine, offered_by

MODES = ("clblas", "clblast")


class Adapted:
    """The pieces of one cblas_* function, as C."""

    def __init__(self, routine: Routine, mode: str) -> None:
        self._own, self._theirs = Signature(routine, "cblas"), convention(mode)
        self._reverses = mode == "clblast"  # its increments have no sign
        self.form, self.twin = self._own.returning_as_cblas, Signature(routine, mode).symbol
        self.symbol = self._own.symbol + "_sub" * (self.form.returns == "void")
        self.result = routine.result and ("cl_uint" if routine.result == "index" else self._own.returns)
        self.has_work = " && ".join(f"{size} > 0" for size in "mn" if size in routine) or "1"
        self.copies = {array.name: self._copy(array) for array in routine.arrays}
        arguments = [self._option("layout", "layout")] * (routine.level > 1)
        arguments += map(self._argument, routine.arguments)
        if routine.result:
            in_pairs = routine.result == "real" and routine.precision.is_complex and mode == "clblast"
            self.copies["result"] = ("&value", "1", "0")
            arguments.insert(1, f"result_copy.buffer, OFFSET / {1 + in_pairs}")
        arguments += ["NULL"] * (routine.operation in self._theirs.get("scratch", ()))
        self.arguments = ", ".join([*arguments, "1, &queue, 0, NULL, &event" if mode == "clblas" else "&queue, &event"])

    def _copy(self, array: Argument) -> tuple[str, str, str]:
        """The tester's array: its address, its length with padding, and whether it goes in backwards."""
        name, rows, cols = array.name, *(self._own.size(array.shape[axis]) for axis in (0, -1))
        if array.storage == "band" and "kl" in self._own.routine:  # the testers store no row below the band
            rows = "(m < n + kl ? m : n + kl)"
        length = {
            "small": array.shape[0].first,
            "vector": f"1 + ({rows} - 1) * abs(inc{name})",
            "packed": "n * (n + 1) / 2",
        }.get(array.storage, f"ld{name} * (layout == CblasRowMajor ? {rows} : {cols})")
        is_reversed = f"inc{name} < 0" if self._reverses and array.storage == "vector" else "0"
        return self._own.values[name].removesuffix(", 0"), length, is_reversed

    def _option(self, name: str, kind: str) -> str:
        constants = {letter: value[0] for letter, value in self._theirs["enums"][kind].items() if letter != "type"}
        return (
            "".join(f"{kind}_letter({name}) == '{letter}' ? {value} : " for letter, value in constants.items()) + "-1"
        )

    def _argument(self, argument: Argument) -> str:
        name = argument.name
        if argument.kind == "option":
            return self._option(name, "trans" if name.startswith("trans") else name)
        if name in self.copies:
            return f"{name}_copy.buffer, OFFSET"
        if argument.kind == "scalar" and argument.precision.is_complex:
            return f"({self._theirs['types'][argument.precision.letter]}){{{{{name}->s[0], {name}->s[1]}}}}"
        return f"abs({name})" if argument.kind == "increment" and self._reverses else name


def build(mode: str, folder: Path) -> Path:
    """Returns `folder`, which then holds the adapter."""
    folder.mkdir(parents=True, exist_ok=True)
    template, source = Path(__file__).absolute().with_name("opencl_adapter.c.fypp"), folder / "adapter.c"
    adapted = [Adapted(routine, mode) for routine in offered_by("cblas") if mode in routine.interfaces]
    facts = {"mode": mode, "adapted": adapted, "cblas": convention("cblas")}
    source.write_text(render("fortran_iface", str(template), **facts, first_index=convention(mode)["first_index"]))
    toolchain.compile_c("-shared", "-fPIC", source, *libraries.flags(Variant(mode)), "-o", folder / "libblas.so.3")
    return folder


class FrontEndTester(Tester):
    @property
    def input(self) -> str:
        text = re.sub(r"^T(?=.*ERROR EXITS)", "F", super().input, flags=re.M)
        text = re.sub(r"^(cblas_.gemmtr +)T", r"\1F", text, flags=re.M)  # neither interface has it
        sizes = re.compile(r"^(\d+)( +NUMBER OF VALUES OF N\n)0 ", re.M)
        return sizes.sub(lambda match: f"{int(match[1]) - 1}{match[2]}", text)
