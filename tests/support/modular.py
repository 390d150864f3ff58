"""Running products one way or the other, and seeing which way they went."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

from clublas.core import library as core
from clublas.device import tuning
from support.libraries import DeviceMode, device, new_stream, running_on

LETTERS = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}


def stream_for(way, kind=None, limit=None, budget=None, **sections):
    stream = new_stream(kind or tuning.kind_of(device()), limit, **sections)
    if way != "native" and not stream.device.has_fp64:
        pytest.skip("the modular product needs double precision")
    stream.device.gemm_way = way
    stream.device.planes.budget = budget or stream.device.planes.budget
    return stream


def running(way, *arguments, **options):
    return running_on(stream_for(way, *arguments, **options))


@contextmanager
def counting(stream):
    """The flops that the guard admits and refuses in here, a pair for each product."""
    counts = []
    with (
        mock.patch.object(stream.device, "is_profiled", True),
        mock.patch.object(core, "count_modular", lambda *pair: counts.append(pair)),
    ):
        yield counts


def normal(rng, dtype, *shape):
    parts = rng.standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def multiply(a, b, alpha=1, beta=0, c=None):
    """alpha a b + beta c by clublas's GEMM. With no c, the output starts as NaN."""
    (m, k), n, number = a.shape, b.shape[1], a.dtype.type
    result = np.full(m * n, np.nan, a.dtype) if c is None else c.flatten("F")
    operands = a.flatten("F"), m, b.flatten("F"), k, number(beta), result, m
    assert DeviceMode(1)(LETTERS[a.dtype.name] + "gemm", "N", "N", m, n, k, number(alpha), *operands) == 0
    return result.reshape(n, m).T


def same_bits(x, y):
    """Any NaN is as good as another."""
    x, y = (np.ascontiguousarray(array).view(array.real.dtype) for array in (x, y))
    return np.where(np.isnan(x), np.nan, x).tobytes() == np.where(np.isnan(y), np.nan, y).tobytes()
