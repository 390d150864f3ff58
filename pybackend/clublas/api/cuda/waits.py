"""Waits for a device or a stream."""

from collections.abc import Callable
from functools import partial

from clublas.core.commands import Finish, Reach
from clublas.plans.plan import Plan


def _finish(reach: int, plan: Plan, *stream: int) -> None:
    _ = plan.stream
    plan.commands.append(Finish(reach))


PLANNERS: dict[str, Callable[..., None]] = {
    "cudaDeviceSynchronize": partial(_finish, Reach.WHOLE_DEVICE),
    "cudaStreamSynchronize": partial(_finish, Reach.WITH_FOLLOWERS),
}
