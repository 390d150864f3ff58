"""A traced plan as the words that the core stores (fortran_iface/core/plan.h)."""

from array import array
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from clublas.core.commands import Append, Command, Copy, Follow, Kind, Launch, OnQueue, Slot, Store, Transfer, Wait
from clublas.plans.symbolic import Op, Symbol, Trace

PLAIN = {Copy: Kind.COPY, Store: Kind.STORE, OnQueue: Kind.ON_QUEUE, Follow: Kind.FOLLOW, Wait: Kind.WAIT}


def _fields(command: Command) -> tuple[Kind, Sequence[Any]]:
    match command:
        case Launch(kernel, groups, buffers, words):
            grid = groups * kernel.threads, kernel.threads
            return Kind.LAUNCH, (kernel.handle.int_ptr, *grid, len(buffers), *buffers, *words)
        case Append(kernel, capacity, groups, one_group, n, vectors, words):
            head = kernel.handle.int_ptr, kernel.threads, capacity, groups, one_group, n, len(vectors)
            return Kind.APPEND, (*head, *chain.from_iterable(vectors), *words)
        case Transfer():
            return Kind.WRITE if command.is_upload else Kind.READ, (*command[1:-2], command.host_pitch or command.width)
    return PLAIN[type(command)], command


def _packed(trace: Trace, words: Sequence[int] = (), patches: Sequence[int] = ()) -> bytes:
    counts = len(trace.instructions), len(words), len(patches) // 2
    return array("q", chain(counts, *trace.instructions, words, patches)).tobytes()


def declined(trace: Trace) -> bytes:
    """Tells the core that calls on this path are not worth tracing."""
    return _packed(trace)


def encoded(trace: Trace, commands: Sequence[Command], needs: Mapping[int, int], reply: Sequence[int]) -> bytes:
    words: list[int] = []
    patches: list[int] = []
    for kind, fields in (*map(_fields, commands), (Kind.REPLY, reply)):
        words += kind, 2 + len(fields)
        for field in fields:
            if type(field) is Slot:
                field = trace.look_up(Op.WORKSPACE, needs[field.index], field.index, None)
            if type(field) is Symbol:
                patches += len(words), trace.register(field)
            words.append(0 if type(field) is Symbol or field is None else field)
    return _packed(trace, words, patches)
