"""Symbolic integers, the core's interpreter and its store, on plans that are made for the purpose."""

import ctypes
import operator
import re
import struct
import sys
from functools import reduce

import numpy as np
import pytest

from clublas.api import dispatch
from clublas.api.perform import perform
from clublas.api.protocol import OUTPUT_TOUCHED
from clublas.core.commands import Copy, Store
from clublas.errors import Status
from clublas.integers import fixed, greater, is_equal, is_less, lesser, nth, pick, power_of_two
from clublas.operations.blas import level2
from clublas.plans.nested import planned, repeated
from clublas.plans.plan import Plan
from clublas.plans.symbolic import Trace
from clublas.precision import PRECISIONS
from clublas.streams.handle import legacy
from clublas.view import View, dense
from support.libraries import clublas, kinds, plans_made, running_as
from support.programs import ROOT, succeed


@pytest.fixture
def routine(monkeypatch):
    """Makes a planner the routine `trial`, and returns a function that calls it through the core."""

    def install(planner):
        handler = dispatch.Handler(lambda handle, request: perform(handle, request, planner))
        monkeypatch.setitem(dispatch.OWN, "trial", handler)
        dispatch._handler.cache_clear()

        def call(*words, context=(0,)):
            words = (len(context), *context, *words)
            request = struct.pack(f"2iq32s{len(words)}q", 0, 0, 0, b"trial", *words)
            block = ctypes.create_string_buffer(struct.pack("2q", len(words), 0) + bytes(768) + request, 2048)
            assert clublas("device")._library.clublas_core_call(block) == 0, block[56:700]

        return call

    with running_as(kinds()[0]):
        yield install
    dispatch._handler.cache_clear()


def marking(expression):
    """A planner that reveals a value from 0 to 250, by where it copies a byte."""

    def planner(plan, words):
        source, target, *numbers = words
        assert plan.device
        plan.commands.append(Copy(target + expression(*numbers) % 251, 1, 0, source, 1, 0, 1, 1, 1, 1, 1))

    return planner


def marked(call, *numbers, **options):
    source, target = np.ones(1, np.uint8), np.zeros(251, np.uint8)
    call(source.ctypes.data, target.ctypes.data, *numbers, **options)
    (place,) = np.flatnonzero(target)
    return place


EXPRESSIONS = [
    *(operator.add, operator.sub, operator.mul, operator.and_, operator.or_, operator.xor, lesser, greater),
    lambda a, b: a // (abs(b) + 1) + 7 * (a % (abs(b) + 1)),
    lambda a, b: (5 - a) // 4 + 1000 // (abs(b) + 1) - 77 % (abs(a) + 1) + -b % 3,
    lambda a, b: power_of_two(a % 1000 + 1) + (b % 999).bit_length() + nth([5, 9, 2], b % 3),
    lambda a, b: pick(is_less(a, b), 3, 50) + is_equal(a, b),
    lambda a, b: (a < b) + 2 * (a <= 3) + 4 * (a > b) + 8 * (b >= -2) + 16 * (a != b) + 32 * bool(a) + 64 * (b > 3),
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_the_core_computes_as_python_does(routine, expression):
    call, edges = routine(marking(expression)), [0, 1, -1, 3, 4, -2, -3, 250, -999, 2**31, -(2**40), 2**62, -(2**63)]
    with plans_made() as plans:
        for a in edges:
            for b in edges:
                assert marked(call, a, b) == expression(a, b) % 251  # an overflow is left to Python
    assert len(plans) < len(edges) ** 2 / 2


@pytest.mark.parametrize("escape", [int, float, hash, range, lambda n: [0][n], lambda n: n / 2])
def test_a_symbol_cannot_become_a_plain_number_unnoticed(escape):
    with pytest.raises(TypeError):
        escape(Trace([0]).words[0])


def test_context_that_a_later_release_adds_is_skipped(routine):
    call = routine(marking(operator.sub))
    assert [marked(call, 9, 2, context=context) for context in [(), (0,), (0, 5, 6)] * 2] == [7] * 6


@pytest.mark.parametrize(("paths", "least_replayed"), [(60, 1), (90, 0.3)])
def test_a_full_store_has_no_cliff(routine, paths, least_replayed):
    """Each plan takes over 1/80 of the store. Dropping the oldest, or all, would leave the larger sweep no plan."""

    def planner(plan, words):
        marking(lambda a, b: fixed(a % 10) + 10 * fixed(a // 10))(plan, words)
        plan.commands += [Copy()] * 1900

    call = routine(planner)
    for _ in range(3):
        with plans_made() as plans:
            assert [marked(call, a, 0) for a in range(paths)] == [*range(paths)]
    assert least_replayed <= 1 - len(plans) / paths <= (1 if least_replayed == 1 else 0.9)


@planned
def collatz(cell: View, n: int, steps: int):
    if n == 1:
        cell.plan.commands.append(Store(cell.offset, 8, steps))
    else:
        collatz(cell, 3 * n + 1 if n % 2 else n // 2, steps + 1)


@repeated
def squares(index: int, cells: View, factor: int):
    if factor > 1000:
        cells.plan.decline()
    cells.plan.commands.append(Store(cells.offset + 8 * index, 8, factor * index * index))


def cells_at(plan, address):
    assert plan.device
    return dense(plan, PRECISIONS["d"], None, 1)._replace(offset=address)


def test_a_recursion_is_traced_once_for_each_path(routine):
    call, steps = routine(lambda plan, words: collatz(cells_at(plan, words[0]), words[1], 0)), np.zeros(1, np.int64)
    with plans_made() as plans:
        found = [(call(steps.ctypes.data, n), steps[0])[1] for n in (3, 1, 7, 27, 97, 871)]
    assert found == [7, 0, 16, 111, 118, 178]
    assert len(plans) == 1


def test_a_loop_is_unrolled_where_its_body_declines(routine):
    call = routine(lambda plan, words: squares(words[1], cells_at(plan, words[0]), words[2]))
    with plans_made() as plans:
        for count, factor in (3, 2), (0, 2), (3000, 5), (4, 2000), (5, 3000), (6, 7):
            cells = np.full(3001, -1)
            call(cells.ctypes.data, count, factor)
            assert cells.tolist() == [factor * i * i for i in range(count)] + [-1] * (3001 - count)
    assert len(plans) == 3


@pytest.mark.parametrize("kind", kinds())
def test_ever_new_arguments_need_few_plans(kind):
    blas, rng, pointer = clublas("device"), np.random.default_rng(0), np.zeros((), np.int64)
    with running_as(kind), plans_made() as plans:
        for _ in range(300):
            (m, n, k), alpha = rng.integers(66, 90, 3).tolist(), np.float64(rng.uniform(2, 3))
            assert blas("alloc", 30_000 + m, 8, pointer) == 0
            a, b, c = (pointer + 8 * (9000 * part + 2 * int(rng.integers(100))) for part in range(3))
            assert blas("set_vector", m, 8, rng.random(m), 1, a, 1) == 0
            assert blas("daxpy", m, alpha, a, 1, b, 1) == 0
            assert blas("dgemv", "N", m, n, alpha, a, 90, b, 1, alpha, c, 1) == 0
            assert blas("dgemm", *"NN", m, n, k, alpha, a, 90, b, 90, alpha, c, 90) == 0
            assert 1 <= blas("idamax", m, a, 1) <= m
            assert blas("free", pointer) == 0
    assert len(plans) < 30


def test_an_expression_may_be_deeper_than_pythons_stack(routine):
    call = routine(marking(lambda a, b: reduce(operator.add, [b] * 3000, a)))
    assert [marked(call, a, 2) for a in (1, 2)] == [6001 % 251, 6002 % 251]


def test_any_error_says_whether_a_host_array_has_changed(routine):
    """blas mode's host BLAS would otherwise repeat a call that is half done."""

    def planner(plan, words):
        plan.wrote_host = True
        raise MemoryError

    routine(planner)
    reply = dispatch.serve(struct.pack("2iq32s", 0, 0, 0, b"trial"))
    assert struct.unpack_from("2i", reply) == (Status.ALLOC_FAILED, OUTPUT_TOUCHED)


def test_a_stream_from_before_the_cores_first_call_is_replayed_too():
    script = """
from support.libraries import clublas, legacy, plans_made
clublas("device")
legacy.stream
with plans_made() as plans:
    print([clublas("device")("init") for _ in range(9)], len(plans))
"""
    assert succeed(sys.executable, "-c", script, env={"PYTHONPATH": ROOT / "tests"}).stdout == f"{[0] * 9} 1\n"


def test_a_device_that_cuts_loops_short_refuses_what_it_would_get_wrong(capfd):
    blas, one, x = clublas("thunking"), np.float32(1), np.ones(101, np.float32)
    with running_as(kinds()[0]) as stream:
        stream.device.longest_loop = 100
        for n, status in ((100, 0), (99, 0), (101, 8)):
            y = np.zeros(101, np.float32)
            assert blas("saxpy", n, one, x, 1, y, 0) == blas("sgemv", "N", 1, n, one, x, 1, x, 1, one, y, 1) == status
            assert y[0] == (0 if status else 2 * n)
        assert blas("sasum", 101, x, 1, result=np.float32) == 101
        assert blas("get_error") == 8
    assert capfd.readouterr().err.count("cuts long loops short") == 2


def test_a_plan_is_data_until_it_runs():
    with running_as("sm_90"):
        plan = Plan(legacy)
        a, x = dense(plan, PRECISIONS["d"], None, 100, 100)._replace(ku=0), dense(plan, PRECISIONS["d"], None, 100)
        level2.trsv(a, x)
        assert re.findall(r"(?m)^(\w+)\((?:kernel=(\w+))?", repr(plan)) == [
            ("Need", ""),
            ("Invoke", ""),
            ("Launch", "solve_gpu"),
        ]
