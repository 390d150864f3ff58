"""Tests in this process must get a status where a program would be stopped."""

import os
from importlib import import_module

import pytest


@pytest.fixture(scope="session", autouse=True)
def reference_first():
    """The reference LAPACK takes whichever libblas.so.3 the process has, and a test may load OpenBLAS's."""
    import_module("support.libraries").reference()


@pytest.fixture(scope="session", autouse=True)
def keep_going():
    """The core reads its settings once, so the programs that tests start still see the default."""
    os.environ["CLUBLAS_ON_ERROR"] = "continue"
    import_module("support.libraries").clublas("device")("shutdown")
    del os.environ["CLUBLAS_ON_ERROR"]
