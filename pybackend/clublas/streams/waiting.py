"""Waits for OpenCL's events, and looks at them. A queued kernel's fault is raised here."""

import time

import pyopencl as cl

from clublas.core import library as core
from clublas.core.format import Kind
from clublas.core.faults import Fault


def wait(event: cl.Event) -> None:
    try:
        with core.unlocked():
            event.wait()
    except cl.Error as error:
        raise Fault(error.code, Kind.WAIT) from error


def is_over(event: cl.Event) -> bool:
    """Done, or failed."""
    return bool(event.command_execution_status <= cl.command_execution_status.COMPLETE)


def has_passed(event: cl.Event, patience: float = 0) -> bool:
    """Within so many seconds."""
    deadline = time.perf_counter() + patience
    while not is_over(event):
        if time.perf_counter() >= deadline:
            return False
        with core.unlocked():
            time.sleep(0)
    wait(event)
    return True
