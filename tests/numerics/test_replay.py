"""A replayed call is the call that Python would have made. A wrong guard would be a silent wrong answer.

Seeded scripts of calls, legal and not, run without replay, with it, and with every call sent by itself.
They must give the same statuses and the same bits. Calls of one routine differ in everything, so most of them meet
a plan that was traced from other arguments.
"""

import ctypes
import zlib
from functools import partial

import numpy as np
import pytest

from clublas.spec.table import offered_by, routines
from support.libraries import DTYPES, RESULTS, clublas, kinds, new_stream, plans_made, running_on

ARENA, ARENAS = 40_000, 3  # elements; a call's arrays each come from another, since overlap is undefined
SIZES = [1, 1, 2, 3, 5, 16, 17, 31, 33, 48, 49, 64, 65, 70, 129, 140]
ELEMENTWISE = ("copy", "swap", "scal", "axpy", "rot", "rotm")


class Script:
    """Draws calls as (name, arguments). An array is (arena, byte offset), and becomes an address when it runs."""

    def __init__(self, p, seed):
        self.p, self.rng, self.dtype = p, np.random.default_rng(zlib.crc32(repr((p, seed)).encode())), DTYPES[p]
        self.size = np.dtype(self.dtype).itemsize
        self.start = [self.numbers(ARENA, self.dtype) for _ in range(ARENAS)]

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def rarely(self, usual, *others):
        return self.pick(*others) if self.rng.random() < 0.025 else usual

    def numbers(self, count, dtype):
        parts = self.rng.uniform(-1, 1, (2, count))
        return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)

    def scalar(self, dtype):
        special = [0, -0.0, 1, -1, *[1j, 1 + 1j] * (np.dtype(dtype).kind == "c")]
        return np.array(self.pick(*special, *self.numbers(12, dtype)), dtype)

    def place(self, arena, near=None):
        offset = self.pick(0, 1, 2, 4, 150, 151, int(self.rng.integers(near or 5000)))
        start = self.size * self.rarely(offset, ARENA - 1, ARENA - 40, ARENA + 32, -1)
        return self.rarely((arena, start), (arena, start + 1), ("freed", 0), ("null", 0))

    def call(self, routine, letters):
        sizes = {name: self.pick(*SIZES) for name in "mnk"} | {"batch": self.pick(1, 2, 3)}
        if routine.level == 1:
            sizes["n"] = self.pick(sizes["n"], sizes["n"], 513, 1500, 2049, 4097, 9000, 33_000)
        if routine.level == 3:
            sizes["k"] = self.pick(sizes["k"], sizes["k"], 2)
            sizes |= self.rarely({}, {"m": 3, "n": 5, "k": 700})
        sizes |= {name: self.pick(0, 1, 9, 30) for name in ("kl", "ku")}
        arenas, arguments = iter(self.rng.permutation(ARENAS).tolist()), []
        for argument in routine.arguments:
            kind, dtype = argument.kind, argument.precision.dtype
            if kind == "option":
                value = np.array(self.rarely(letters[argument.name], *argument.letters.lower(), "?").encode())
            elif kind == "array":
                value = self.place(next(arenas))
            elif kind == "scalar":
                value = self.scalar(dtype)
            elif kind == "small":
                value = np.array([self.pick(-2, -1, -0.5, -0.0, 0, 1, np.nan), *self.numbers(4, dtype)], dtype)
            elif kind == "increment":
                value = self.rarely(self.pick(1, 1, 1, 1, 1, 2, -1, -3), 0)
            elif kind == "leading":
                value = self.rarely(self.pick(141, 144, 150), 0, 1, 16, 64, 700)
            elif kind == "stride":
                value = self.rarely(self.pick(7, 8) if argument.name != "stridec" else 21_000, 0, -1)
            else:
                value = self.rarely(sizes[argument.name], 0, -1)
            arguments.append(value)
        return routine.name, arguments

    def calls(self, routine, count):
        """Each option has two or three values, and they keep to two settings so that plans are met again."""
        options = [a for a in routine.arguments if a.kind == "option"]
        settings = [{a.name: self.pick(*a.letters) for a in options} for _ in range(2)]
        return [self.call(routine, self.pick(*settings)) for _ in range(count)]

    def transfer(self):
        upload, place = self.pick(True, False), self.place(self.pick(*range(ARENAS)), 300)
        host, (m, n) = self.numbers(10_000, self.dtype), (self.rarely(self.pick(*SIZES[:12]), 0, -1) for _ in "mn")
        if self.pick(True, False):
            name, sizes, steps = "vector", [self.pick(m, 1500)], [self.rarely(self.pick(1, 1, 2, 5), 0) for _ in "hd"]
        else:
            name, sizes, steps = "matrix", [m, n], [self.pick(max(1, m), 70, 71) for _ in "hd"]
        ends = [(host, steps[0]), (place, steps[1])][:: 1 if upload else -1]
        return f"{'set' if upload else 'get'}_{name}", [*sizes, self.size, *ends[0], *ends[1]]


class Player:
    def __init__(self, script, mode):
        self.script, self.is_thunking, self.blas = script, mode == "thunking", clublas(mode)
        self.arenas = [np.zeros(ARENA * 8, script.dtype) for _ in script.start]  # host arrays have no bounds
        self.addresses = {"null": 0, "freed": 0}
        for name in [] if self.is_thunking else [*range(ARENAS), "freed"]:
            pointer = np.zeros((), np.int64)
            assert self.blas("alloc", ARENA, script.size, pointer) == 0
            self.addresses[name] = int(pointer)
        assert self.blas("free", np.int64(self.addresses["freed"])) == 0
        if self.is_thunking:
            self.addresses |= {index: arena[8:].ctypes.data for index, arena in enumerate(self.arenas)}

    def _held(self, argument):
        if type(argument) is tuple:
            return np.array(self.addresses[argument[0]] + argument[1], np.int64)
        return np.array(argument, np.int32) if type(argument) is int else argument.copy()

    def _bound(self, name, arguments, results):
        held = [self._held(argument) for argument in arguments]
        passed = [int(h) if self.is_thunking and h.dtype == np.int64 else h.ctypes.data for h in held]
        function = self.blas._library[f"cublas_{name}_"]
        function.restype = RESULTS[results.get(name, int)]
        return partial(function, *map(ctypes.c_void_p, passed)), held

    def play(self, calls, results, one_by_one):
        """What the calls returned and wrote, from the same start."""
        for index, start in enumerate(self.script.start):
            self.arenas[index][8 : 8 + ARENA] = start
            if not self.is_thunking:
                self.blas("set_vector", ARENA, self.script.size, start, 1, np.int64(self.addresses[index]), 1)
        bound, values = [self._bound(name, arguments, results) for name, arguments in calls], []
        for function, _ in bound:  # in quick succession, or the core would not hold them back
            values.append(function())
            if one_by_one:
                self.blas("shutdown")
        for index in [] if self.is_thunking else range(ARENAS):
            self.blas("get_vector", ARENA, self.script.size, np.int64(self.addresses[index]), 1, self.arenas[index], 1)
        values = [bytes(value) if isinstance(value, ctypes.Structure) else repr(value) for value in values]
        hosts = [zlib.crc32(array) for _, held in bound for array in held if array.ndim]
        return values, self.blas("get_error"), hosts, [zlib.crc32(arena[: 2 * ARENA]) for arena in self.arenas]


def routines_of(p):
    return [r for r in offered_by("fortran") if r.precision.letter == p and any(a.kind == "array" for a in r.arguments)]


def assert_replay_changes_nothing(kind, script, groups, mode="device", ways=(False,)):
    results = {r.name: DTYPES[r.result_precision.letter] for r in routines_of(script.p) if r.result_precision}

    def outcomes(replays, one_by_one=False):
        with running_on(new_stream(kind), replays), plans_made() as plans:
            player = Player(script, mode)
            return [player.play(calls, results, one_by_one) for calls in groups], sum(p.is_traced for p in plans)

    expected, _ = outcomes(replays=False)
    for one_by_one in ways:
        got, traced = outcomes(True, one_by_one)
        for calls, ours, theirs in zip(groups, got, expected, strict=True):
            assert ours == theirs, calls
        assert 0 < traced < 0.75 * sum(map(len, groups))


def in_groups(calls, size):
    return [calls[at : at + size] for at in range(0, len(calls), size)]


def sampled(*quick):
    """A CPU device runs every kind, and most of that is for `make long`."""
    return [
        pytest.param(kind, p, marks=[pytest.mark.long] * ("cpu" in kinds() and (kind, p) not in quick))
        for kind in kinds()
        for p in "sdcz"
    ]


@pytest.mark.parametrize("level", [1, 2, 3])
@pytest.mark.parametrize(("kind", "p"), sampled(("cpu", "s"), ("cpu", "z"), ("sm_90", "d")))
def test_every_routine_on_device_pointers(kind, p, level):
    script, count = Script(p, level), 60 if level == 3 and kind != "cpu" and "cpu" in kinds() else 200
    calls = [call for routine in routines_of(p) if routine.level == level for call in script.calls(routine, count)]
    assert_replay_changes_nothing(kind, script, in_groups(calls, 4))


@pytest.mark.parametrize(("kind", "p"), sampled(("cpu", "d"), ("gpu", "c")))
def test_every_routine_on_host_arrays(kind, p):
    script = Script(p, "host")
    calls = [call for routine in routines_of(p) if "batch" not in routine for call in script.calls(routine, 100)]

    def is_in_bounds_and_aligned(call):
        return not any(a[1] % 2 if type(a) is tuple else type(a) is int and a == 700 for a in call[1])

    assert_replay_changes_nothing(kind, script, in_groups([*filter(is_in_bounds_and_aligned, calls)], 4), "thunking")


@pytest.mark.parametrize(("kind", "p"), sampled(("cpu", "d"), ("gpu", "s"), ("sm_90", "d"), ("sm_90", "z")))
def test_short_calls_and_transfers_however_they_are_sent_together(kind, p):
    script = Script(p, "lists")
    short = [routine for routine in routines_of(p) if routine.operation in ELEMENTWISE]
    others = [routine for routine in routines_of(p) if routine.operation in ("dot", "iamax")]
    others += [routine for routine in routines_of(p) if routine.family in ("gemv", "ger", "gerc")]

    def draw():
        routine = script.pick(*short * 6, *others, None, None, None)
        return script.call(routine, {"trans": script.pick(*"NTC")}) if routine else script.transfer()

    assert_replay_changes_nothing(kind, script, in_groups([draw() for _ in range(2000)], 50), ways=(False, True))


@pytest.mark.parametrize("name", ["srotg", "drotg", "crotg", "zrotg", "srotmg", "drotmg"])
def test_making_rotations(name):
    script, routine = Script(name[0], name), routines()[name]

    def cell(argument):
        values = script.numbers(5, argument.precision.dtype)
        return values * values.dtype.type(script.pick(*[1] * 8, 3, 0, 1e-9, 1e9, 1e-38, 1e37))

    calls = [(name, [cell(argument) for argument in routine.arguments]) for _ in range(600)]
    assert_replay_changes_nothing(kinds()[0], script, in_groups(calls, 50))
