"""clBLAS's functions that create, move and fill vectors and matrices (symbol_maps/clblas_helpers.toml)."""

import ctypes
import struct
from collections.abc import Callable
from typing import Any

from clublas.api import protocol
from clublas.api.opencl import callers_memory
from clublas.api.opencl.callers_memory import Lines
from clublas.api.opencl.callers_queue import on_callers_queue
from clublas.api.protocol import Request
from clublas.errors import Failure, Status
from clublas.spec.clblas_helpers import Helper
from clublas.streams import borrowed
from clublas.streams.stream import Stream

Values = dict[str, int]
ROW_MAJOR, COLUMN_MAJOR = 0, 1
SIZE_T = 1 << 64  # values that a word can take
MOST_BYTES = 1 << 62  # beyond any memory, and short of overflowing a size_t
PATTERN_BYTES = (1, 2, 4, 8, 16, 32, 64, 128)  # those that OpenCL can fill with
TRANSPOSED = {"rows": "columns", "columns": "rows", "row": "column", "column": "row"}


def _require(condition: object, what: str) -> None:
    if not condition:
        raise Failure(Status.INVALID_VALUE, what)


def _by_columns(values: Values) -> Values:
    """A row-major matrix is its transpose stored by columns, and a vector is one column."""
    order = values.get("order", COLUMN_MAJOR)
    _require(order in (ROW_MAJOR, COLUMN_MAJOR), "the order is neither row-major nor column-major")
    _require(values["element_bytes"], "elements of no size")
    if order == COLUMN_MAJOR:
        return {"columns": 1} | values
    parts = ((name.rpartition("_"), value) for name, value in values.items())
    return {side + joint + TRANSPOSED.get(last, last): value for (side, joint, last), value in parts}


def _block(values: Values, side: str) -> Lines:
    """The columns of the block in the matrix `side`, counted from the start of its array."""
    rows, columns, size = values["rows"], values["columns"], values["element_bytes"]
    row, column, ld = values.get(f"{side}_row", 0), values.get(f"{side}_column", 0), values.get(f"{side}_ld", rows)
    is_inside = row + rows <= values.get(f"{side}_rows", rows)
    _require(is_inside and column + columns <= values.get(f"{side}_columns", columns), "the block leaves its matrix")
    _require(columns == 1 or ld >= rows, "the leading dimension is too small")
    start = values.get(f"{side}_offset", 0) + row + column * ld
    lines = Lines(start * size, (ld if columns > 1 else rows) * size, rows * size, columns)
    _require(lines.end < MOST_BYTES, "the block is beyond any memory")
    return lines


def _on_host(values: Values, side: str) -> Lines:
    _require(values[side], "a null pointer")
    lines = _block(values, side)
    return lines._replace(start=values[side] + lines.start)


def _in_buffer(stream: Stream, values: Values, side: str) -> tuple[Any, Lines]:
    lines = _block(values, side)
    return borrowed.checked_buffer(stream, 1, values[side], lines.end), lines


def _write(stream: Stream, values: Values) -> None:
    callers_memory.transfer(stream, *_in_buffer(stream, values, "b"), _on_host(values, "a"), is_upload=True)


def _read(stream: Stream, values: Values) -> None:
    callers_memory.transfer(stream, *_in_buffer(stream, values, "a"), _on_host(values, "b"), is_upload=False)


def _copy(stream: Stream, values: Values) -> None:
    callers_memory.copy(stream, *_in_buffer(stream, values, "a"), *_in_buffer(stream, values, "b"))


def _fill(stream: Stream, values: Values) -> None:
    _require(values["pattern"] and values["element_bytes"] in PATTERN_BYTES, "no pattern that OpenCL can fill with")
    pattern = ctypes.string_at(values["pattern"], values["element_bytes"])
    callers_memory.fill(stream, *_in_buffer(stream, values, "b"), pattern)


QUEUED: dict[str, Callable[[Stream, Values], None]] = {"write": _write, "read": _read, "copy": _copy, "fill": _fill}


def _queue(action: str, values: Values, request: Request, blocks: bool) -> None:
    with on_callers_queue(request, blocks) as stream:
        if values["rows"] and values["columns"]:
            QUEUED[action](stream, values)


def _measure(values: Values) -> int:
    """The bytes of a whole matrix. They and the leading dimension also go where the caller asks."""
    ld = values.get("b_ld", values["rows"] + values.get("padding", 0))
    size = ld * values["columns"] * values["element_bytes"]
    _require(values["rows"] or values["columns"], "a matrix of no rows and no columns")
    _require(values["rows"] <= ld < MOST_BYTES and size < MOST_BYTES, "the leading dimension is too small or too large")
    for name, value in (("new_ld", ld), ("new_bytes", size)):
        if values.get(name):
            ctypes.c_size_t.from_address(values[name]).value = value
    return size


def serve(helper: Helper, request: Request) -> bytes:
    values = _by_columns({name: word % SIZE_T for name, word in zip(helper.sent, request.arguments, strict=False)})
    if helper.action in QUEUED:
        blocks = "event" not in helper.types or helper.action == "read"  # clBLAS's reads all wait, despite its header
        _queue(helper.action, values, request, blocks)
        return protocol.DONE
    size = _measure(values)
    if helper.action == "measure":
        return protocol.success(flags=0)
    buffer = callers_memory.new_buffer(values["context"], size)
    if "a" in values:
        _queue("write", values | {"b": buffer.int_ptr}, request, blocks=True)
    return protocol.success(struct.pack("Q", callers_memory.hand_over(buffer)))
