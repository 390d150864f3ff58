"""Puts the cublas_* names behind netlib's, and runs a tester through them.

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
from clublas.spec.table import Argument, Extent

MODES = ("thunking", "device")


def _size(extent: Extent) -> str:
    if extent.option is None:
        return f"*{extent.first}"
    letter = "l" if extent.option == "side" else "n"
    return f"((*{extent.option} | 32) == '{letter}' ? *{extent.first} : *{extent.second})"


def _elements(array: Argument) -> str:
    """A C expression for the length of the tester's array, padding included."""
    last = _size(array.shape[-1])
    if array.storage == "vector":
        return f"1 + ({last} - 1) * abs(*{array.spacing})"
    return f"{last} * ({last} + 1) / 2" if array.storage == "packed" else f"*{array.spacing} * {last}"


def build(mode: str, folder: Path) -> Path:
    """Returns `folder`, which then holds the adapter."""
    folder.mkdir(parents=True, exist_ok=True)
    template, source = Path(__file__).absolute().with_name("adapter.c.fypp"), folder / "adapter.c"
    routines = signatures("blas")
    source.write_text(render("fortran_iface", str(template), mode=mode, routines=routines, elements=_elements))
    toolchain.compile_c("-shared", "-fPIC", source, *libraries.flags(Variant(mode)), "-o", folder / "libblas.so.3")
    return folder


def run(tester: Tester, adapter: Path) -> tuple[Verdict, list[str]]:
    """The verdict, and every problem. Those include a routine that passed on calls which clublas did not count."""
    verdict = tester.judge(tester.run(adapter, variables={"CLUBLAS_PROFILE": "1"}))
    problems = verdict.problems
    counted = Counter(verdict.output.device_calls) + Counter(verdict.output.calls("host"))  # rotg, and empty calls
    for line in verdict.output.passes:
        if match := re.search(r"(\w+) (?:-+ PASS|PASSED THE COMPUTATIONAL TESTS \( ?(\d+))", line):
            name, calls = match[1].lower(), int(match[2] or 1)
            if counted[name] < calls:
                problems.append(f"{name}: clublas served {counted[name]} of {calls} calls")
    return verdict, problems
