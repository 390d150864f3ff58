"""Waits for a device or a stream, and asks whether one would return at once."""

from collections.abc import Callable
from ctypes import addressof
from functools import partial

from clublas.api.cuda.events import is_pending
from clublas.core.commands import Finish, Reach
from clublas.errors import CudaError
from clublas.plans.plan import Plan
from clublas.streams import peers


def _finish(reach: int, plan: Plan, *stream: int) -> None:
    _ = plan.stream
    plan.commands.append(Finish(reach))


def _is_done(plan: Plan) -> bool:
    """Python answers where the stream has no marker for its latest work yet, or others' work counts too."""
    leader, turns, finished, owed, end = (
        plan.load(plan.own(field)) for field in ("leader", "turns", "finished", "owed", "end")
    )
    if leader != plan.own("key") or not plan.load(addressof(peers.taking_turns)):
        if finished == turns or owed == turns:
            return True
        if end:
            return not is_pending(plan, end)
    plan.decline()
    return all(stream.is_idle() for stream in peers.awaited_with(plan.stream))


def _query(plan: Plan, *stream: int) -> None:
    if _is_done(plan):
        _finish(Reach.WITH_FOLLOWERS, plan)
    else:
        plan.result = CudaError.NOT_READY, 0


PLANNERS: dict[str, Callable[..., None]] = {
    "cudaDeviceSynchronize": partial(_finish, Reach.WHOLE_DEVICE),
    "cudaStreamSynchronize": partial(_finish, Reach.WITH_FOLLOWERS),
    "cudaStreamQuery": _query,
}
