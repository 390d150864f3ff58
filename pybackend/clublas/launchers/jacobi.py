"""Launches the Jacobi kernels, in which a work-group takes one matrix (kernels/eigen/jacobi_common.fypp)."""

from collections.abc import Callable

from clublas.device.kernels import Kernel
from clublas.integers import ceil_div, greater, lesser
from clublas.launchers.lu import as_words
from clublas.plans.nested import repeated
from clublas.view import View

LEAF = 32  # the order up to which a lone matrix goes this way
LARGEST, WORTH_A_MEMBER = 512, 40  # a batch does too, if it has (order / WORTH_A_MEMBER)^2 members
OTHER_BYTES = 8 << 10  # of local memory, besides a staged matrix


def _cells(order: int) -> int:
    """Of workspace, for a member that is not staged."""
    return 2 * (order + 1) * (order + 1)


def takes(a: View) -> bool:
    order, room = greater(a.rows, a.cols), a.plan.device.memory.workspace // a.precision.size
    if order > LARGEST or _cells(order) > room:
        return False
    return order <= LEAF or order * order <= a.batch * WORTH_A_MEMBER**2


def _is_staged(a: View, order: int) -> bool:
    device = a.plan.device
    return order <= LEAF and 2 * LEAF * (LEAF + 1) * a.precision.size + OTHER_BYTES <= device.local_bytes


def _kernel(template: str, a: View, order: int, **variant: int) -> Kernel:
    is_staged = _is_staged(a, order)
    way = {"staged": is_staged, "order": LEAF if is_staged else LARGEST}
    return a.plan.device.kernel(template, a.precision, "map", **way | variant)


@repeated
def _launch_some(index: int, most: int, kernel_of: Callable[[View], Kernel], views: tuple[View, ...]) -> None:
    a, first = views[0], index * most
    order, count = greater(a.rows, a.cols), lesser(most, a.batch - first)
    with a.plan.workspace(a.precision, _cells(order), 0 if _is_staged(a, order) else count) as work:
        some = [view.members(first, count) for view in views]
        a.plan.launch(kernel_of(a), count, (*some, work._replace(stride=work.rows)))


def _launch(kernel_of: Callable[[View], Kernel], views: tuple[View, ...]) -> None:
    a, order = views[0], greater(views[0].rows, views[0].cols)
    room = a.plan.device.memory.workspace // (_cells(order) * a.precision.size)
    most = a.batch if _is_staged(a, order) else room
    _launch_some(ceil_div(a.batch, most), most, kernel_of, views)


def _eigen_kernel(a: View) -> Kernel:
    return _kernel("jacobi_eigen", a, a.rows, leaves=False)


def _svd_kernel(a: View) -> Kernel:
    return _kernel("jacobi_svd", a, a.rows, threads=1 if a.plan.device.has_cpu_kernels else 128)


def svd(a: View, w: View, v: View | None) -> None:
    """W gets the negatives of the singular values of squares that are scaled."""
    _launch(_svd_kernel, (a, w, v or a.unused._replace(rows=0)))


def eigen(a: View, w: View, z: View | None, info: View) -> None:
    _launch(_eigen_kernel, (a, w, z or a.unused._replace(rows=0), as_words(info, a)))


def leaves(d: View, e: View, state: View, order: int, z: View | None) -> None:
    """Tears a tridiagonal matrix into blocks of that order, and solves them. Their vectors are stacked in Z."""
    stacked = (z or d.unused._replace(rows=0))._replace(cols=order, stride=order)
    kernel = d.plan.device.kernel("jacobi_eigen", d.precision, "map", staged=True, order=LEAF, leaves=True)
    d.plan.launch(kernel, state.rows // order, (d, e, state, stacked, d.unused))
