"""Writes the routine reference, from the tables in symbol_maps/, to the file named on the command line."""

import re
import sys
from itertools import groupby
from pathlib import Path

from clublas.build.cuda_functions import Function, functions
from clublas.spec.table import FACTORISATIONS, INTERFACES, Argument, Routine, routines

INTRODUCTION = """\
# Routines

Generated from the tables in `symbol_maps/` by `make docs`.

Arguments are in the order of the Fortran interface. In `device` mode an **array** is an integer that holds a device
address; in `thunking` mode it is a host array. Everything else is on the host. An argument marked ← is written.
An illegal argument is reported by its position in the list.

| Interface | Name of `dgemm` or `dgetrf` | `--mode` |
|---|---|---|
| fortran | `cublas_dgemm` | `device`, `thunking`, `cuda` |
| cublas | `cublasDgemm` | `device`, `cuda` |
| handle | `cublasDgemm_v2`, `cublasDgemm_v2_64` | `cuda` |
| blas | `dgemm` | `blas` |
| cblas | `cblas_dgemm` | `blas` |
| clblas | `clblasDgemm` | `clblas` |
| clblast | `CLBlastDgemm` | `clblast` |
| lapack | `dgetrf`, `LAPACKE_dgetrf` | `blas` |
| cusolver | `cusolverDnDgetrf` | `cuda` |
| xt | `cublasXtDgemm` | `cuda` |

"All" is every interface but the last three. On a handle, the handle comes first, scalars go by address, and a
function's result is a last argument. The [last tables](#cublas-on-handles) have the functions that differ more.
"""
TITLES = {0: "Helpers", 1: "Level 1", 2: "Level 2", 3: "Level 3", FACTORISATIONS: "LAPACK and its relatives"}
LIBRARIES = {"cublas": "cuBLAS on handles", "cusolver": "cuSOLVER"}
WRITTEN = ("new_address", "destination", "work", "status", "host_status", "host_count", "host_doubles")
HEAD = "| Names | Arguments | Does | Returns | Interfaces |\n|---|---|---|---|---|"
RESULTS = {"element": "the arrays' type", "real": "a real", "double": "a double", "index": "an index"}


def _argument(argument: Argument) -> str:
    name = f"**{argument.name}**" if argument.kind in ("array", "address") else argument.name
    return name + "←" * (argument.intent != "in" or argument.kind in WRITTEN)


def _description(routine: Routine) -> str:
    arguments = ", ".join(map(_argument, routine.arguments))
    interfaces = "all" if set(routine.interfaces) == set(INTERFACES["routines.toml"]) else ", ".join(routine.interfaces)
    summary = routine.summary.replace("|", r"\|").replace("*", r"\*")
    return f"{arguments} | {summary} | {RESULTS.get(routine.result or '', 'status')} | {interfaces}"


def _is_as_its_row(function: Function) -> bool:
    routine = routines().get(function.request)
    if routine is None or function.outputs:
        return False
    arguments = ["handle", *(argument.name for argument in routine.arguments), *["result"] * bool(routine.result)]
    name = routine.name.capitalize()
    is_named = function.symbol in (f"cublas{name}_v2", f"cusolverDn{name}")
    return is_named and [parameter.name for parameter in function.parameters] == arguments


def _further_functions(part: str) -> list[str]:
    """Those that differ only in precision share a line."""
    symbols = {function.symbol for function in functions(part)}
    lines: dict[tuple[str, str], list[str]] = {}
    for function in functions(part):
        if not function.symbol.endswith("_64") and not _is_as_its_row(function):
            family = routines()[function.request].family if function.request in routines() else ""
            arguments = ", ".join(parameter.name for parameter in function.parameters)
            rest = f"{arguments} | {family and f'`{family}`'} | {'yes' * (f'{function.symbol}_64' in symbols)}"
            stem = re.sub("^(cublasXt|cublas|cusolverDn)[SDCZ]", "", function.symbol)
            lines.setdefault((stem, rest), []).append(f"`{function.symbol}`")
    rows = [f"| {' '.join(names)} | {rest} |" for (_, rest), names in lines.items()]
    return ["| Names | Arguments | Computes | Also `_64` |", "|---|---|---|---|", *rows]


def page() -> str:
    lines = [INTRODUCTION]
    for level, members in groupby(routines().values(), lambda routine: routine.level):
        lines += f"## {TITLES[level]}", "", HEAD
        for description, family in groupby(members, _description):
            lines.append(f"| {' '.join(f'`{routine.name}`' for routine in family)} | {description} |")
        lines.append("")
    for part, title in LIBRARIES.items():
        lines += f"## {title}", "", *_further_functions(part), ""
    return "\n".join(lines)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(page(), encoding="utf-8")
