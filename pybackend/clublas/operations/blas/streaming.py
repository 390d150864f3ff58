"""Level 3 on host arrays of any size: tiles pass through the device, and copying overlaps computing."""

from collections.abc import Callable
from math import isqrt
from typing import Any

from clublas.errors import Failure, Status
from clublas.integers import ceil_div, rounded
from clublas.plans import staging
from clublas.streams.waiting import wait
from clublas.view import View

Term = tuple[complex, View, View]

PANEL_BYTES = 128 << 20  # large enough to keep every copying thread busy, small enough to overlap
PANEL_DEPTH = 256  # the least that keeps GEMM near its rate


def _room(view: View) -> int:
    """The elements that a call may stage."""
    memory = view.plan.device.memory
    room = min(memory.room_for_staging - 2048, memory.largest * 4 // 3) * 15 // 16 // view.precision.size
    if room < 256:
        raise Failure(
            Status.ALLOC_FAILED,
            f"too little device memory is left to stream through ({memory.limit - memory.allocated} bytes); "
            "free some, or raise CLUBLAS_MEMORY_LIMIT",
        )
    return room


def _even(total: int, most: int) -> int:
    """The size of equal pieces of `total`: at most `most`, and a multiple of 4."""
    most = max(4, most - most % 4)
    pieces = ceil_div(total, most)
    grain = 128 if most >= 1024 else 4
    return min(most, rounded(ceil_div(total, pieces), grain))


def _stage(view: View, buffer: Any) -> tuple[View, Any]:
    """A host matrix as it stands in `buffer`, and the block that copies it."""
    return staging.packed_matrix(view, view.data).into(buffer)


def _staged_size(view: View) -> int:
    return staging.packed_matrix(view, view.data).size


def accumulate(compute: Callable[[list[Term], complex, View], None], terms: list[Term], beta: complex, c: View) -> None:
    """A tile of C stays on the device while panels of A and B arrive in two alternating sets of buffers."""
    if c.batch > 1:
        for index in range(c.batch):
            members = [(alpha, _member(a, index), _member(b, index)) for alpha, a, b in terms]
            accumulate(compute, members, beta, _member(c, index))
        return
    plan, room, size = c.plan, _room(c), c.precision.size
    k, count = terms[0][1].cols if terms else 0, max(1, len(terms))
    # A and B are sent once per row and column of tiles, so C gets most of the room. Panels are at least 4 deep.
    area, longest = room * 3 // 4, room // (64 * count)
    side = min(isqrt(area), longest)
    cols = _even(c.cols, min(longest, max(side, area // (c.rows + 3))) if c.is_dense else side)
    rows = _even(c.rows, min(longest, area // cols) if c.is_dense else side)
    deepest = (room - rows * cols) // (2 * count * (rows + cols))
    depth = _even(max(1, k), min(deepest, max(PANEL_DEPTH, PANEL_BYTES // (max(rows, cols) * size))))
    panels = [rows * depth * size, cols * depth * size] * len(terms)
    sizes = [rows * cols * size, *panels * (2 if k > depth else 1)]

    with plan.device.memory.staging(sizes) as (c_buffer, *buffers):
        for left in range(0, c.cols, cols):
            for top in range(0, c.rows, rows):
                tile = c.block(top, left, min(rows, c.rows - top), min(cols, c.cols - left))
                if tile.kl < 1 - tile.cols or tile.ku < 1 - tile.rows:
                    continue
                resident, block = _stage(tile, c_buffer)
                if beta != 0:
                    staging.copy_meanwhile(plan, [block], upload=True)
                in_use: list[Any] = [None, None]
                for step, start in enumerate(range(0, max(1, k), depth)):
                    if in_use[step % 2]:
                        wait(in_use[step % 2])
                    deep = min(depth, k - start)
                    cut = [
                        (a.block(top, start, tile.rows, deep), b.block(start, left, deep, tile.cols))
                        for _, a, b in terms
                    ]
                    sent = _upload([panel for pair in cut for panel in pair], buffers[step % 2 * len(panels) :])
                    staged = list(zip([alpha for alpha, _, _ in terms], sent[::2], sent[1::2], strict=True))
                    compute(staged, 1 if step else beta, resident)
                    in_use[step % 2] = staging.start(plan)
                staging.fetch(plan, [block])


def _member(view: View, index: int) -> View:
    return view._replace(offset=view.offset + index * view.stride, stride=0, batch=1)


def _upload(panels: list[View], buffers: list[Any]) -> list[View]:
    """Each panel in its own buffer. One that is the same as another, perhaps transposed, is not sent again."""
    blocks: dict[object, Any] = {}
    copies = []
    for panel, buffer in zip(panels, buffers, strict=False):
        key = (panel.data, (panel if panel.by_columns else panel.T)[:5])
        copy, blocks[key] = _stage(panel, blocks[key].buffer if key in blocks else buffer)
        copies.append(copy)
    if panels:
        staging.copy_meanwhile(panels[0].plan, list(blocks.values()), upload=True)
    return copies


def holds(a: View) -> bool:
    """Whether `by_columns` can keep the square matrix `a` on the device."""
    return _staged_size(a) // a.precision.size + 16 * (a.rows + 3) <= _room(a) // 2


def by_columns(compute: Callable[..., None], a: View, operands: list[tuple[View, bool]]) -> None:
    """Keeps `a` on the device and passes strips of the operands (view, is it read) by it. The last one is the output.

    One strip comes back, and the next goes out, while the one between them is computed.
    """
    plan, size, total = a.plan, a.precision.size, operands[0][0].cols
    height = a.rows + 3
    widest = (_room(a) - _staged_size(a) // size) // (2 * len(operands) * height)
    width = _even(total, min(widest, max(8 * PANEL_DEPTH, PANEL_BYTES // (height * size))))
    strips = [height * width * size] * len(operands) * (2 if total > width else 1)
    with plan.device.memory.staging([_staged_size(a), *strips]) as (a_buffer, *buffers):
        resident, block = _stage(a, a_buffer)
        staging.copy_meanwhile(plan, [block], upload=True)

        previous: tuple[Any, Any] | None = None
        for step, left in enumerate(range(0, total, width)):
            staged = []
            for (view, is_read), buffer in zip(operands, buffers[step % 2 * len(operands) :], strict=False):
                copy, block = _stage(view.col_range(left, min(width, total - left)), buffer)
                if is_read:
                    staging.copy_meanwhile(plan, [block], upload=True)
                staged.append(copy)
            compute(resident, *staged)
            done = staging.start(plan)
            if previous:
                wait(previous[0])
                staging.copy_meanwhile(plan, [previous[1]], upload=False)
            previous = done, block
        staging.fetch(plan, [block])
