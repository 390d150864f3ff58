"""Prints whether NumPy's and SciPy's decompositions are right. einsum multiplies without a BLAS."""

import numpy as np
from scipy import linalg


def times(a, b):
    return np.einsum("ij,jk", a, b)


def check(found, expected):
    print(abs(found - expected).max() < 1e-10 * abs(expected).max())


def check_pairs(values, vectors, metric=None):
    check(times(symmetric, vectors), values * (vectors if metric is None else times(metric, vectors)))


n = 200
square, tall = np.split(np.random.default_rng(0).standard_normal((3 * n, n)), [n])
symmetric, definite = square + square.T, times(tall.T, tall)
check_pairs(*np.linalg.eigh(symmetric))
u, s, vh = np.linalg.svd(tall, full_matrices=False)
check(times(u * s, vh), tall)
check(times(np.linalg.pinv(tall), tall), np.eye(n))
check(np.linalg.lstsq(tall, times(tall, square))[0], square)
check_pairs(*linalg.eigh(symmetric))
check_pairs(*linalg.eigh(symmetric, subset_by_value=(0, 5)))
check_pairs(*linalg.eigh(symmetric, definite), definite)
check_pairs(*linalg.eigh(symmetric, definite, subset_by_index=(0, 9)), definite)
check(times(linalg.inv(square), square), np.eye(n))
