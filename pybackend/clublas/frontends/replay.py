"""The short path: a call on device pointers that has been planned before only repeats its launches.

A plan also serves calls that differ just in their scalars, provided that the kernels took those unchanged
and that the same ones are 0 or 1, which is all that an operation asks of them.
"""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from clublas.frontends.decode import Decoder, Values
from clublas.runtime.lane import Lane, Launch

PLANS_KEPT, LONGEST = 512, 300
_special = {0.0: 0, 1.0: 1}.get
Parts = tuple[float, ...]  # real and imaginary, of each scalar


class Plan(NamedTuple):
    steps: list[tuple[Launch, Callable[[Parts], bytes]]]  # each with what packs its Arguments anew
    constants: Parts  # they follow the call's own


def _repacker(launch: Launch, sources: list[int]) -> Callable[[Parts], bytes]:
    """`sources` says where each part of the launch's scalars is found."""
    if not sources:
        return lambda parts: launch.packed
    tail = struct.Struct(len(sources) * ("d" if launch.kernel.precision.is_double else "f4x"))
    head, pack, pick = launch.packed[: -tail.size], tail.pack, itemgetter(*sources)
    return lambda parts: head + pack(*pick(parts))


@contextmanager
def planning(lane: Lane, key: bytes) -> Iterator[list[Launch]]:
    """The launches made in here. The list ends up empty if they cannot be repeated, or are too many to keep."""
    plans = lane.memory.replays
    if len(plans) >= PLANS_KEPT:
        plans.clear()
    plans[key] = None  # gone afterwards if the call outgrew a scratch buffer that its first launches hold
    with lane.recording() as launches:
        yield launches
    if key not in plans or len(launches) > LONGEST:
        launches.clear()


class Replayer:
    """For one routine. The plans hold buffers, so the lane's memory keeps them, and drops them with any buffer."""

    def __init__(self, decoder: Decoder) -> None:
        self._names = [argument.name for argument in decoder.routine.arguments if argument.kind == "scalar"]
        self._scalars = struct.Struct(
            "".join(f if is_scalar else f"{struct.calcsize(f)}x" for f, is_scalar in decoder.formats)
        )
        runs = groupby(decoder.formats, itemgetter(1))
        self._others = struct.Struct(
            "".join(f"{sum(struct.calcsize(f) for f, _ in run)}{'x' if is_scalar else 's'}" for is_scalar, run in runs)
        )

    def _key(self, request: bytes, parts: Parts) -> Any:
        return *self._others.unpack(request), *map(_special, parts)

    def replay(self, lane: Lane, request: bytes) -> bool:
        plans = lane.memory.replays
        if launches := plans.get(request):
            for launch in launches:
                lane.enqueue(launch)
            return True
        parts = self._scalars.unpack_from(request)
        plan = plans.get(self._key(request, parts))
        if plan is None:
            return False
        parts += plan.constants
        for launch, repack in plan.steps:
            lane.enqueue(launch, repack(parts))
        return True

    @contextmanager
    def recording(self, lane: Lane, request: bytes, values: Values) -> Iterator[None]:
        """Keeps the launches made in here as the plan for `request`."""
        with planning(lane, request) as launches:
            yield
        if launches:
            lane.memory.replays[request] = launches
            self._keep_for_other_scalars(lane.memory.replays, request, values, launches)

    def _keep_for_other_scalars(
        self, plans: dict[Any, Any], request: bytes, values: Values, launches: list[Launch]
    ) -> None:
        places = {id(values[name]): 2 * index for index, name in enumerate(self._names)}
        steps = []
        constants: list[float] = []
        for launch in launches:
            sources: list[int] = []
            for scalar in launch.scalars:
                place = places.get(id(scalar))
                if place is None:
                    if not isinstance(scalar, int):
                        return  # computed from the call's scalars; an operation's own constants are integers
                    place = 2 * len(self._names) + len(constants)
                    constants += scalar, 0
                sources += place, place + 1
            steps.append((launch, _repacker(launch, sources)))
        plans[self._key(request, self._scalars.unpack_from(request))] = Plan(steps, tuple(constants))
