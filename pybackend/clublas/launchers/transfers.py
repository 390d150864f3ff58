"""The set and get helpers: between cells in host memory and a block of a device buffer."""

from ctypes import addressof
from typing import Any

from clublas.core.commands import Finish, Reach, Settle, Store, Transfer, Wait
from clublas.integers import rounded
from clublas.launchers import lists, vectors
from clublas.memory import host_memory
from clublas.memory.host_cells import Cells
from clublas.plans import staging
from clublas.plans.plan import HEADER, Plan
from clublas.precision import PRECISIONS, Precision
from clublas.streams import peers
from clublas.view import dense

PIPELINED = 2 << 20  # bytes from which a copy that waits anyway gains by going in chunks


def _list_type(plan: Plan, cells: Cells, offset: int) -> Precision | None:
    """If a list kernel can make the copy, which saves a command of the driver's and lets the host poll: its type."""
    device = plan.device
    if not device.polls or (cells.rows > 1 and cells.cols > 1):
        return None
    precision = next(
        (PRECISIONS[p] for p in ("sdz" if device.has_fp64 else "sc") if cells.size == PRECISIONS[p].size), None
    )
    fits = precision and offset % precision.size == 0 and lists.fits_one_group(plan, precision, cells.rows * cells.cols)
    return precision if fits else None


def is_watched(plan: Plan) -> bool:
    """Whether the program could tell, other than by a query, that a call has returned before the stream is done."""
    return bool(plan.load(addressof(plan.device.is_watched)) | plan.load(addressof(host_memory.ranges.count)))


def transfer(
    plan: Plan, cells: Cells, buffer: Any, offset: int, pitch: int, upload: bool, is_async: bool = False
) -> None:
    """A small upload returns once its data is in pinned memory. Unless it `is_async`, it first waits as CUDA's does."""
    width = cells.rows * cells.size
    total = width * cells.cols
    if plan.is_pinned(cells.address, (cells.cols - 1) * cells.pitch + width):
        plan.commands += (
            Settle(),
            Transfer(upload, buffer, offset, pitch, width, cells.cols, cells.address, cells.pitch),
        )
        plan.commands += [] if is_async else [Wait()]
        plan.bytes_moved = total
        return
    must_follow = not upload or (is_watched(plan) and not is_async)
    if total > plan.device.transfer["small"] or (must_follow and total > PIPELINED):
        plan.commands.append(Wait() if plan.load(plan.own("takes_turns")) else Finish(Reach.WITH_FOLLOWERS))
        staging.stage(plan, [staging.Block(cells, buffer, offset, pitch)], upload)
        return
    header = plan.pinned(HEADER + rounded(total, HEADER))
    copy, plan.bytes_moved = cells.copy(header + HEADER, width, upload), total
    waits = not upload or (not is_async and bool(plan.load(addressof(peers.non_blocking))))
    if upload and must_follow:
        plan.commands.append(Finish(Reach.WITH_FOLLOWERS))
    elif upload and not is_async:
        plan.commands.append(Store(plan.own("owed"), 8, plan.load(plan.own("turns")) + 1))
    if upload:
        plan.commands.append(copy)
    if precision := _list_type(plan, cells, offset):
        n, size = cells.rows * cells.cols, precision.size
        here = dense(plan, precision, None, n).placed(None, (header + HEADER) // size)
        there = dense(plan, precision, buffer, n)._replace(
            offset=offset // size, rs=pitch // size if cells.cols > 1 else 1
        )
        vectors.apply("copy", (here, there) if upload else (there, here))
        if waits:
            plan.flag = header
            lists.notify_host(here)
    else:
        plan.commands.append(Transfer(upload, buffer, offset, pitch, width, cells.cols, header + HEADER, width))
    if waits:
        plan.commands.append(Wait(plan.flag))
    if not upload:
        plan.commands.append(copy)
