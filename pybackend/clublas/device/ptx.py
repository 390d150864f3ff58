"""The one place where compiled code is rewritten.

NVIDIA's OpenCL compiler targets sm_90, and so refuses `wgmma`, which needs sm_90a. But a program's binary is PTX
text, and the driver loads such text for sm_90a. So a kernel writes those instructions as comments that begin with MARK.
"""

import re

import pyopencl as cl

MARK = "//@"


class NotPtx(Exception):
    code = cl.status_code.INVALID_BINARY


def for_sm_90a(binary: bytes) -> bytes:
    """The same program for sm_90a, with its marked comments as instructions."""
    text, targets = re.subn(rb"(?m)^\.target sm_90a?\b", b".target sm_90a", binary)
    if targets != 1 or MARK.encode() not in text:  # without its instructions, the kernel would run and be wrong
        raise NotPtx("the driver's binary is not PTX for sm_90 with its comments kept")
    return text.replace(MARK.encode(), b"")
