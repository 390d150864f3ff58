"""A plan as the words that the core takes (fortran_iface/core/plan.h)."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from clublas.core.commands import Command
from clublas.core.format import Kind
from clublas.plans.symbolic import Symbol, Trace


def word_of(field: Any) -> Any:
    """An integer or a symbol."""
    return field if isinstance(field, int | Symbol) else 0 if field is None else field.int_ptr


def _fields(command: Command) -> Iterator[Any]:
    for field in command:
        yield from field if type(field) is list else (field,)


def encoded(trace: Trace, commands: Sequence[Command]) -> bytes:
    """With no commands, it tells the core that calls on this path are not worth tracing."""
    words: list[int] = []
    patches: list[int] = []
    for command in commands:
        start = len(words)
        words += Kind[type(command).__name__.upper()], 0
        for word in map(word_of, _fields(command)):
            if type(word) is Symbol:
                patches += len(words), trace.register(word)
                word = 0
            words.append(word)
        words[start + 1] = len(words) - start
    counts = len(trace.instructions), len(words), len(patches) // 2
    return array("q", chain(counts, *trace.instructions, words, patches)).tobytes()
