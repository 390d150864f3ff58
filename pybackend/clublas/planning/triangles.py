"""Launches the kernels that work on one diagonal block. They see only lower triangles."""

from clublas.planning import vectors
from clublas.precision import PRECISIONS
from clublas.view import View


def _as_lower(a: View, b: View) -> tuple[View, View]:
    return (a, b) if a.is_lower else (a.reversed, b.upside_down)


def block_order(a: View) -> int:
    """The highest order that `apply_block` takes."""
    return int(a.lane.programs.tuning["triangle"][a.precision.letter]["order"])


def apply_block(solve: bool, alpha: complex, a: View, b: View) -> None:
    """B = alpha A B, or with `solve` the X of A X = alpha B."""
    programs = a.lane.programs
    parameters = programs.tuning["triangle"][a.precision.letter]
    kernel = programs.kernel(parameters["kernel"], a.precision, "triangle", solve=solve)
    strips = -(-b.cols // parameters["columns"])
    a.lane.launch(kernel, min(strips, programs.units) if kernel.threads == 1 else strips, _as_lower(a, b), (), (alpha,))


def solves_at_once(a: View) -> bool:
    """Whether `solve_vector` is the quick way for all of `a`. A narrow band has no other work to share out."""
    parameters = a.lane.programs.tuning["solve"][a.precision.letter]
    if parameters["relay"]:
        return a.rows <= parameters["block"] or _mailbox_bytes(a) <= a.lane.memory.workspace // 2
    return bool(min(a.rows, max(a.kl, a.ku)) <= parameters["order"])


def _mailbox_bytes(a: View) -> int:
    return 16 + 2 * a.rows * a.precision.size


def solve_vector(a: View, x: View) -> None:
    lane = a.lane
    parameters = lane.programs.tuning["solve"][a.precision.letter]
    kernel = lane.programs.kernel(parameters["kernel"], a.precision, "solve")
    if kernel.threads == 1:
        lane.launch(kernel, 1, _as_lower(a, x))
    elif parameters["relay"]:
        mailbox = lane.workspace(PRECISIONS["s"], _mailbox_bytes(a) // 4)
        vectors.apply("zero", (mailbox,))
        lane.launch(kernel, -(-a.rows // parameters["block"]), (*_as_lower(a, x), mailbox))
    else:
        lane.launch(kernel, 1, (*_as_lower(a, x), x))
