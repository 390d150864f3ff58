"""What a driver's error means to a caller."""

import pyopencl as cl

from clublas.core.format import Kind
from clublas.errors import CudaError, Failure, Status

DriverError = cl.Error
_NAMES = {code: name for name, code in vars(cl.status_code).items() if name.isupper()}
OUT_OF_MEMORY = (cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE, cl.status_code.OUT_OF_HOST_MEMORY)
BAD_MEMBER, MOST_NAMED = -(1 << 20), 1 << 28  # a status of ours: less three for each member, and one for each list


class Fault(Exception):
    """A command failed."""

    def __init__(self, code: int, kind: int) -> None:
        super().__init__(f"OpenCL status {code}, {_NAMES.get(code, 'unknown')}")
        self.code, self.kind = code, kind


def _bad_member(code: int) -> Failure:
    member, position = divmod(BAD_MEMBER - code, 3)
    return Failure(
        Status.MAPPING_ERROR,
        f"an earlier batched call skipped member {member}: its pointer in the {('first', 'second', 'third')[position]} "
        "list was freed, is not on this device, is not a whole number of elements into its allocation, or has too few "
        "after it; run with CLUBLAS_CHECK=1 to find the call",
        code=CudaError.ILLEGAL_ADDRESS,
    )


def earlier_fault(code: int) -> Failure:
    if code <= BAD_MEMBER:
        return _bad_member(code)
    return Failure(
        Status.EXECUTION_FAILED,
        f"an earlier call failed on the device ({Fault(code, Kind.WAIT)}), so its results are undefined; "
        "run with CLUBLAS_CHECK=1 to find which",
    )


def explained(error: Fault | cl.Error, in_transfer: bool) -> Failure:
    if error.code <= BAD_MEMBER:
        return _bad_member(error.code)
    in_copy = not isinstance(error, Fault) or error.kind in (Kind.TRANSFER, Kind.STAGE)
    if in_transfer and (not in_copy or error.code == cl.status_code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST):
        return earlier_fault(error.code)
    if in_transfer:
        return Failure(Status.MAPPING_ERROR, f"the copy failed ({error}); run `clublas doctor`")
    if error.code in OUT_OF_MEMORY:
        remedy = "free device memory, or set CLUBLAS_MEMORY_LIMIT below what is free"
        return Failure(Status.ALLOC_FAILED, f"out of memory ({error}); {remedy}", code=error.code)
    remedy = "an earlier call may be at fault: run with CLUBLAS_CHECK=1 to find which"
    return Failure(Status.EXECUTION_FAILED, f"the device failed ({error}); {remedy}", code=error.code)
