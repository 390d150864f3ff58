"""Finds the runtime's functions by CUDA's names for them."""

import struct
from collections.abc import Callable

from clublas.api import protocol
from clublas.api.cuda import devices, events, hints, memory, properties, streams, topology, transfers, waits
from clublas.api.perform import perform
from clublas.api.protocol import Request
from clublas.device import visibility
from clublas.streams.handle import Handle

# A function of these gets a handle and its arguments, and may return a word.
MODULES = devices, hints, memory, properties, streams, topology
PLANNERS = events.PLANNERS | memory.PLANNERS | transfers.PLANNERS | waits.PLANNERS


def named(name: str) -> Callable[[Handle, Request], bytes] | None:
    visibility.applies = True
    if planner := PLANNERS.get(name):
        return lambda handle, request: perform(handle, request, lambda plan, words: planner(plan, *words))
    found = [getattr(module, name) for module in MODULES if name.startswith("cu") and hasattr(module, name)]

    def serve(handle: Handle, request: Request) -> bytes:
        return protocol.success(struct.pack("q", found[0](handle, *request.arguments) or 0))

    return serve if found else None
