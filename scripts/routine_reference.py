"""Writes the routine reference, from symbol_maps/routines.toml, to the file named on the command line."""

import sys
from itertools import groupby
from pathlib import Path

from clublas.spec.table import INTERFACES, Argument, Routine, routines

INTRODUCTION = """\
# Routines

Generated from `symbol_maps/routines.toml` by `make docs`.

Arguments are in the order of the Fortran interface. In `device` mode an **array** is an integer that holds a device
address; in `thunking` mode it is a host array. Everything else is on the host. An argument marked ← is written.
An illegal argument is reported by its position in the list.

| Interface | Name of `dgemm` | `--mode` |
|---|---|---|
| fortran | `cublas_dgemm` | `device`, `thunking` |
| cublas | `cublasDgemm` | `device` |
| blas | `dgemm` | `blas` |
| cblas | `cblas_dgemm` | `blas` |
| clblas | `clblasDgemm` | `clblas` |
| clblast | `CLBlastDgemm` | `clblast` |
"""
HEAD = "| Names | Arguments | Does | Returns | Interfaces |\n|---|---|---|---|---|"
RESULTS = {"element": "the arrays' type", "real": "a real", "double": "a double", "index": "an index"}


def _argument(argument: Argument) -> str:
    name = f"**{argument.name}**" if argument.kind in ("array", "address") else argument.name
    return name + "←" * (argument.intent != "in" or argument.kind in ("new_address", "destination"))


def _description(routine: Routine) -> str:
    arguments = ", ".join(map(_argument, routine.arguments))
    interfaces = "all" if set(routine.interfaces) == set(INTERFACES["routines.toml"]) else ", ".join(routine.interfaces)
    summary = routine.summary.replace("|", r"\|").replace("*", r"\*")
    return f"{arguments} | {summary} | {RESULTS.get(routine.result or '', 'status')} | {interfaces}"


def page() -> str:
    lines = [INTRODUCTION]
    for level, members in groupby(routines().values(), lambda routine: routine.level):
        lines += f"## Level {level}" if level else "## Helpers", "", HEAD
        for description, family in groupby(members, _description):
            lines.append(f"| {' '.join(f'`{routine.name}`' for routine in family)} | {description} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(page(), encoding="utf-8")
