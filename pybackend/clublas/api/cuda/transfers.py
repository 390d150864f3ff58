"""The copies and fills of the runtime, and cuBLAS's set and get. Each gets a plan, so that the core can replay it."""

from functools import partial
from typing import Any

from clublas.api.cuda import copies
from clublas.api.cuda.copies import End, Shape
from clublas.api.cuda.operands import require_reachable
from clublas.errors import CudaError, Failure, Status, refusal
from clublas.memory.addresses import is_wide
from clublas.plans.plan import Plan

# By cudaMemcpyKind: whether it says that the destination, and the source, are on the device.
ON_DEVICE = ((False, False), (True, False), (False, True), (True, True), (False, False))
WORD = 8  # bytes; a short copy of whole words can share a launch with the calls around it


def _require_sizes(*sizes: int) -> None:
    """Each is a size_t, so one that looks negative is huge."""
    if any(size < 0 for size in sizes):
        raise refusal(CudaError.INVALID_VALUE, "a size or pitch is beyond any memory")


def _require_reachable(plan: Plan, name: str, address: int, size: int, status: Status) -> None:
    if is_wide(address) or not plan.is_pinned(address, size):
        require_reachable(plan, name, address, status, "check the order of the arguments")


def _memcpy_2d(is_async: bool, plan: Plan, *words: int) -> None:
    to, to_pitch, source, source_pitch, width, height, kind = words[:7]
    if not width or not height:
        return
    _require_sizes(to_pitch, source_pitch, width, height)
    if height == 1:
        to_pitch = source_pitch = width
    elif to_pitch < width or source_pitch < width:
        raise refusal(CudaError.INVALID_PITCH_VALUE, f"a pitch is less than the width, {width}")
    said = next((sides for number, sides in enumerate(ON_DEVICE) if kind == number), None)
    if not said:
        raise refusal(CudaError.INVALID_MEMCPY_DIRECTION, f"the kind ({kind}) is no cudaMemcpyKind")
    ends = End(to, to_pitch), End(source, source_pitch)
    size = 1 if (to | to_pitch | source | source_pitch | width) % WORD else WORD
    shape = Shape(size, width // size, height)
    for name, end, is_on_device in zip(("the destination", "the source"), ends, said, strict=True):
        if is_on_device:
            _require_reachable(plan, name, end.address, shape.span(end), Status.INVALID_VALUE)
    copies.copy(plan, *ends, shape, is_async)


def _memcpy(is_async: bool, plan: Plan, to: int, source: int, size: int, kind: int, *stream: int) -> None:
    _memcpy_2d(is_async, plan, to, size, source, size, size, 1, kind)


def _memset_2d(plan: Plan, to: int, pitch: int, value: int, width: int, height: int, *stream: int) -> None:
    if not width or not height:
        return
    _require_sizes(pitch, width, height)
    if height > 1 and pitch < width:
        raise refusal(CudaError.INVALID_VALUE, f"the pitch is less than the width, {width}")
    require_reachable(plan, "the destination", to, Status.INVALID_VALUE, "use memset")
    copies.fill(plan, End(to, pitch), Shape(1, width, height), value)


def _memset(plan: Plan, to: int, value: int, size: int, *stream: int) -> None:
    _memset_2d(plan, to, size, value, size, 1)


def _matrix(upload: bool, is_async: bool, plan: Plan, *words: int) -> None:
    rows, cols, size, source, source_ld, to, to_ld = words[:7]
    if rows < 0 or cols < 0 or size < 1 or source_ld < 1 or to_ld < 1:
        raise Failure(Status.INVALID_VALUE, "a size is negative, or the element size or a spacing is not positive")
    if not rows or not cols:
        return
    if source_ld < rows or to_ld < rows:
        raise Failure(Status.MAPPING_ERROR, f"a leading dimension is less than the {rows} rows")
    ends, shape = (End(to, to_ld * size), End(source, source_ld * size)), Shape(size, rows, cols)
    there = ends[not upload]
    _require_reachable(plan, "the device array", there.address, shape.span(there), Status.MAPPING_ERROR)
    copies.copy(plan, *ends, shape, is_async)


def _vector(upload: bool, is_async: bool, plan: Plan, *words: int) -> None:
    """A strided vector is a matrix of one row."""
    n, size, source, source_step, to, to_step = words[:6]
    if n < 0 and size > 0 and source_step > 0 and to_step > 0:
        raise Failure(Status.MAPPING_ERROR, f"n is negative ({n})")
    if source_step == 1 and to_step == 1 and n > 0:
        _matrix(upload, is_async, plan, n, 1, size, source, n, to, n)
    else:
        _matrix(upload, is_async, plan, 1, n, size, source, source_step, to, to_step)


PLANNERS: dict[str, Any] = {}
for is_async, (suffix, ending) in enumerate((("", ""), ("Async", "_async"))):
    PLANNERS |= {
        f"cudaMemcpy{suffix}": partial(_memcpy, bool(is_async)),
        f"cudaMemcpy2D{suffix}": partial(_memcpy_2d, bool(is_async)),
        f"cudaMemset{suffix}": _memset,
        f"cudaMemset2D{suffix}": _memset_2d,
        f"set_vector{ending}": partial(_vector, True, bool(is_async)),
        f"get_vector{ending}": partial(_vector, False, bool(is_async)),
        f"set_matrix{ending}": partial(_matrix, True, bool(is_async)),
        f"get_matrix{ending}": partial(_matrix, False, bool(is_async)),
    }
