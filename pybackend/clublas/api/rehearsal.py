"""Plans a call without running it, to learn which kernels it needs."""

import ctypes
import mmap
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from clublas.api.decode import Decoder
from clublas.api.protocol import Request
from clublas.core.format import Verdict
from clublas.device.recipe import Recipe
from clublas.plans.plan import Plan
from clublas.streams.handle import Handle
from clublas.streams.stream import Answer, Stream

Serve = Callable[[Handle, Request], bytes]


class Rehearsal(Stream):
    """Stands in for a stream, whose plans and memory it shares. It runs no command, and builds no kernel."""

    def __init__(self, stream: Stream) -> None:
        vars(self).update(vars(stream))
        self._real = stream  # the core's part goes with it
        self.unbuilt: set[int] = set()  # the kernels' addresses

    def expand(self, plan: bytes, words: Sequence[int], expansion: Any) -> int:
        verdict = super().expand(plan, words, expansion)
        if verdict != Verdict.LACKING:
            return verdict
        self.unbuilt.update(expansion.unbuilt[: expansion.unbuilt_count])
        return int(Verdict.MATCHED)

    def execute(self, expansion: Any) -> Answer:
        return Answer(0, 0, 0, 0, 0, b"")

    def recipes(self) -> list[Recipe]:
        return [family.recipe(member) for family, member in map(self.device.kernels.at, sorted(self.unbuilt))]


def array_words(decoder: Decoder, request: Request) -> dict[str, int]:
    """Where in the request's words each array's address is."""
    places = range(request.first_argument, 1 << 8)
    return {array.name: decoder.word(places, array.name) for array in decoder.arrays if not array.over}


@contextmanager
def _on_own_arrays(decoder: Decoder, request: Request, handle: Handle) -> Iterator[Request]:
    """The same call on zeros that take no memory. The caller's arrays may be changing, or gone."""
    values, words = decoder.values(request.arguments) | {"index_bytes": 8, "info_bytes": 8}, list(request.words)
    sizes: dict[int, int] = {}
    for array in decoder.arrays:
        operand = decoder.operand(array, values, Plan(handle))
        sizes[operand.handle] = max(sizes.get(operand.handle, 1), operand.end - operand.handle)
    with ExitStack() as stack:
        zeros = {at: stack.enter_context(mmap.mmap(-1, size, mmap.MAP_PRIVATE)) for at, size in sizes.items()}
        for at in array_words(decoder, request).values():
            words[at] = words[at] and ctypes.addressof(ctypes.c_char.from_buffer(zeros[words[at]]))
        yield request._replace(words=words, options=0)


def rehearse_on_host_arrays(serve: Serve, decoder: Decoder, request: Request, stream: Rehearsal) -> None:
    with _on_own_arrays(decoder, request, handle := Handle(stream)) as own:
        serve(handle, own)
