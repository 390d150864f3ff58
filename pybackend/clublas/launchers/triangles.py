"""Launches the kernels that work on one diagonal block."""

from clublas.integers import ceil_div, greater, lesser
from clublas.launchers import vectors
from clublas.launchers.factor_tiles import tile_kernel
from clublas.launchers.small_products import layouts
from clublas.precision import record
from clublas.view import View

LARGEST_BY_TILES = 1024  # beyond it, a GEMM between two halves is quicker


def _as_lower(a: View, b: View) -> tuple[View, View]:
    return (a, b) if a.is_lower else (a.reversed, b.upside_down)


def _goes_by_tiles(solve: bool, b: View) -> bool:
    return solve and b.plan.device.has_fp64_mma and b.batch == 1 and b.cols > 1


def block_order(solve: bool, a: View, b: View) -> int:
    """The highest order that `apply_block` takes."""
    if _goes_by_tiles(solve, b):
        return LARGEST_BY_TILES
    return int(a.plan.device.tuning["triangle"][a.precision.letter]["order"])


def _solve_by_tiles(alpha: complex, a: View, b: View) -> None:
    kernel, tile = tile_kernel("solve_tiles", a, real_depth=16, **layouts(b.T, a))
    strips = ceil_div(b.cols, tile)
    a.plan.launch(kernel, strips * ceil_div(b.rows, tile), (b.T, a, a.plan.counters(1 + strips)), (), (alpha,))


def apply_block(solve: bool, alpha: complex, a: View, b: View) -> None:
    """B = alpha A B, or with `solve` the X of A X = alpha B."""
    if _goes_by_tiles(solve, b):
        _solve_by_tiles(alpha, a, b)
        return
    device = a.plan.device
    parameters = device.tuning["triangle"][a.precision.letter]
    small, tiny = (device.tuning[section][a.precision.letter] for section in ("small_triangle", "batched_triangle"))
    if b.batch > 1 and a.rows <= tiny["order"]:
        parameters = parameters | tiny
    elif a.rows <= small["order"] and b.cols <= small["columns"] * small["groups_per_unit"] * device.units:
        parameters = parameters | small
    shape = {name: parameters[name] for name in ("threads", "order", "columns", "corner") if name in parameters}
    kernel = device.kernel(parameters["kernel"], a.precision, "triangle", solve=solve, **shape)
    groups = ceil_div(b.cols, parameters["columns"])
    if device.has_cpu_kernels:
        groups = lesser(groups, ceil_div(device.units, b.batch))
    a.plan.launch(kernel, groups * b.batch, _as_lower(a, b), (groups,), (alpha,))


def solves_at_once(a: View) -> bool:
    """Whether `solve_vector` is the quick way for all of `a`. A narrow band has no other work to share out."""
    parameters = a.plan.device.tuning["solve"][a.precision.letter]
    if a.plan.device.groups_run_together:
        return a.rows <= parameters["block"] or _mailbox_bytes(a) <= a.plan.device.memory.workspace // 2
    return bool(lesser(a.rows, greater(a.kl, a.ku)) <= parameters["order"])


def _mailbox_bytes(a: View) -> int:
    return 16 + 2 * a.rows * a.precision.size


def solve_vector(a: View, x: View) -> None:
    plan, device = a.plan, a.plan.device
    parameters = device.tuning["solve"][a.precision.letter]
    kernel = device.kernel(parameters["kernel"], a.precision, "solve", groups_run_together=device.groups_run_together)
    if device.has_cpu_kernels:
        plan.launch(kernel, 1, _as_lower(a, x))
    elif device.groups_run_together:
        with plan.workspace(record(8), _mailbox_bytes(a) // 8) as mailbox:
            vectors.clear(mailbox)
            plan.launch(kernel, ceil_div(a.rows, parameters["block"]), (*_as_lower(a, x), mailbox))
    else:
        plan.launch(kernel, 1, (*_as_lower(a, x), x.unused))
