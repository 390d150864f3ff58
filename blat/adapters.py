"""Puts the cublas_* names, or those on handles, behind netlib's, and runs a tester through them.

The adapter takes the place of libblas.so.3, so the tester has no host BLAS to fall through to.
"""

import re
from collections import Counter
from pathlib import Path

from blat.testers import Tester, Verdict
from clublas.build import libraries, toolchain
from clublas.build.signatures import signatures
from clublas.build.variants import Variant
from clublas.resources import render
from clublas.spec.table import Argument, Extent, Routine

POINTER_MODES = {"handle": "HOST", "handle-device": "DEVICE"}
MODES = ("thunking", "device", *POINTER_MODES)
CONSTANTS = {
    "trans": {"N": "OP_N", "T": "OP_T", "C": "OP_C"},
    "uplo": {"U": "FILL_MODE_UPPER", "L": "FILL_MODE_LOWER"},
    "diag": {"N": "DIAG_NON_UNIT", "U": "DIAG_UNIT"},
    "side": {"L": "SIDE_LEFT", "R": "SIDE_RIGHT"},
}


def _size(extent: Extent) -> str:
    if extent.option is None:
        return f"*{extent.first}"
    letter = "l" if extent.option == "side" else "n"
    return f"((*{extent.option} | 32) == '{letter}' ? *{extent.first} : *{extent.second})"


def _elements(array: Argument) -> str:
    """A C expression for the length of the tester's array, padding included."""
    if array.kind != "array":
        return array.shape[0].first if array.shape else "1"
    last = _size(array.shape[-1])
    if array.storage == "vector":
        return f"1 + ({last} - 1) * abs(*{array.spacing})"
    return f"{last} * ({last} + 1) / 2" if array.storage == "packed" else f"*{array.spacing} * {last}"


def _handle_call(routine: Routine, pointer_mode: str) -> str | None:
    """A C expression, or None if handles lack the routine. Their trmm has a third matrix, which may be the second."""
    is_trmm = routine.family == "trmm"
    if "handle" not in routine.interfaces and not is_trmm:
        return None

    def address(name: str, is_copied: bool) -> str:
        return f"(void *)copy_{name}.{'device' if is_copied else 'host'}"

    def passed(argument: Argument) -> str:
        name = argument.name
        if argument.kind == "option":
            constants = CONSTANTS[name.rstrip("ab")]
            return "".join(f"(*{name} & ~32) == '{c}' ? CUBLAS_{constants[c]} : " for c in argument.letters) + "-1"
        if argument.kind not in ("array", "small", "scalar"):
            return f"*{name}"
        return address(name, True) if argument.kind == "array" or pointer_mode == "DEVICE" else f"(void *){name}"

    arguments = [*map(passed, routine.arguments)]
    arguments += arguments[-2:] * is_trmm + [address("result", pointer_mode == "DEVICE")] * bool(routine.result)
    return f"cublas{routine.name.capitalize()}(handle(), {', '.join(arguments)})"


def build(mode: str, folder: Path) -> Path:
    """Returns `folder`, which then holds the adapter."""
    folder.mkdir(parents=True, exist_ok=True)
    template, source = Path(__file__).absolute().with_name("adapter.c.fypp"), folder / "adapter.c"
    facts = {"mode": mode, "pointer_mode": POINTER_MODES.get(mode), "elements": _elements, "handle_call": _handle_call}
    source.write_text(render("fortran_iface", str(template), routines=signatures("blas"), **facts))
    flags = libraries.flags(Variant("cuda" if mode in POINTER_MODES else mode))
    toolchain.compile_c("-shared", "-fPIC", source, *flags, "-o", folder / "libblas.so.3")
    return folder


def run(tester: Tester, adapter: Path) -> tuple[Verdict, list[str]]:
    """The verdict, and every problem. Those include a routine that passed on calls which clublas did not count."""
    verdict = tester.judge(tester.run(adapter, variables={"CLUBLAS_PROFILE": "1"}))
    problems = verdict.problems
    counted = Counter(verdict.output.device_calls) + Counter(verdict.output.calls("host"))  # rotg, and empty calls
    for line in verdict.output.passes:
        if match := re.search(r"(\w+) (?:-+ PASS|PASSED THE COMPUTATIONAL TESTS \( ?(\d+))", line):
            name, calls = match[1].lower(), int(match[2] or 1)
            if (served := counted[name] + counted[f"{name}_into"]) < calls:  # trmm on a handle
                problems.append(f"{name}: clublas served {served} of {calls} calls")
    return verdict, problems
