"""Waits for a device or a stream. A default stream's turn follows its fellows', so the core can replay most."""

from collections.abc import Callable
from ctypes import addressof

from clublas.core.commands import Wait
from clublas.plans.plan import Plan
from clublas.streams import peers

LAST_DEFAULT = 2  # 0, cudaStreamLegacy and cudaStreamPerThread all name the default stream


def _device(plan: Plan) -> None:
    device = plan.device
    if plan.load(addressof(peers.non_blocking), 8):
        plan.decline()
        peers.finish(peers.streams(device))
    else:
        plan.commands.append(Wait())


def _stream(plan: Plan, key: int) -> None:
    """Another stream must not take a turn, or it would also wait for what the default one was given since."""
    stream = plan.stream
    if key > LAST_DEFAULT:
        plan.decline()
        peers.finish([stream])
    else:
        plan.commands.append(Wait())


PLANNERS: dict[str, Callable[..., None]] = {"cudaDeviceSynchronize": _device, "cudaStreamSynchronize": _stream}
