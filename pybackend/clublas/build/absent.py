"""CLBlast's functions that we export but do not compute (symbol_maps/conventions.toml), for the templates."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clublas.build.signatures import convention, signatures


class Absent(NamedTuple):
    symbol: str
    declaration: str
    status: str


def _in_half_precision(left_out: list[str]) -> Iterator[tuple[str, str]]:
    for single in signatures("clblast"):
        if single.routine.precision.letter == "s" and single.routine.family not in left_out:
            symbol = re.sub(r"^(CLBlasti?)S", r"\1H", single.symbol)
            declaration = re.sub(r"\bfloat\b", "cl_half", single.declaration)
            yield symbol, declaration
            if single.routine.family == "gemm":
                yield f"{symbol}WithTempBuffer", f"{declaration}, cl_mem unused"
                yield "CLBlastHGemmTempBufferSize", f"{single.sizes_only}, cl_command_queue *queue, size_t *size"


def absent_from_clblast() -> list[Absent]:
    table, trailing = convention("clblast")["absent"], convention("clblast")["trailing"]
    found = [Absent(*function, table["half_status"]) for function in _in_half_precision(table["never_half"])]
    for row in table["convolutions"]:
        sizes = [f"size_t {name}" for name in f"{table['window']} {row.get('sizes', '')}".split()]
        buffers = [f"cl_mem {name}, size_t {name}_offset" for name in row["buffers"].split()]
        declaration = ", ".join(["CLBlastKernelMode mode", *sizes, *buffers, trailing])
        for letter in row["precisions"]:
            status = table["half_status" if letter == "H" else "status"]
            found.append(Absent(f"CLBlast{letter}{row['name']}", declaration, status))
    return found
