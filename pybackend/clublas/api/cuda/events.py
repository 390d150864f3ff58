"""The runtime's events. Each function is a plan on one table, so that the core replays it."""

from collections.abc import Callable
from ctypes import addressof, c_int64

from clublas.api.cuda.outputs import promise, require_flags
from clublas.core import library as core
from clublas.core.commands import Await, Follow, Increase, Insert, Record, Release, Remove, Store
from clublas.core.faults import Fault
from clublas.core.format import Kind, Op
from clublas.core.tables import Entry, Table
from clublas.device.device import Device
from clublas.errors import CudaError, refusal
from clublas.plans.plan import Found, Plan
from clublas.plans.reals import Real
from clublas.plans.symbolic import value_of

BLOCKING_SYNC, DISABLE_TIMING, INTERPROCESS = 1, 2, 4
WAIT_EXTERNAL = 1  # matters only to graphs

_events = Table()  # `size` is the flags, `handle` the marker from its latest recording or 0, and `tag` its context
_next_key = c_int64(1 << 40)  # beyond those of streams


def _event(plan: Plan, key: int) -> Found:
    event = plan.find(_events.address, key)
    if event.key != key or event.size < 0:
        raise refusal(CudaError.INVALID_RESOURCE_HANDLE, f"the event ({key:#x}) was destroyed, or is none")
    return event


def _ask(plan: Plan, op: int, name: str, marker: int) -> int:
    answer: int = plan.found(op, marker, 0, core.service(name)(value_of(marker)))
    if answer < 0:
        raise Fault(value_of(answer), Kind.WAIT)
    return answer


def is_pending(plan: Plan, marker: int) -> bool:
    return bool(marker and _ask(plan, Op.EVENT_STATUS, "event_status", marker))


def _is_here(plan: Plan, event: Found) -> bool:
    return bool(event.tag == plan.device.context.int_ptr)


def destroy_all(device: Device) -> None:
    for event in _events:
        if event.tag == device.context.int_ptr:
            core.service("release_event")(event.handle)
            _events.discard(event.key)


def _create(plan: Plan, pointer: int, flags: int = 0) -> None:
    require_flags(flags, BLOCKING_SYNC | DISABLE_TIMING | (INTERPROCESS if flags & DISABLE_TIMING else 0))
    device, key = plan.device, plan.load(addressof(_next_key))
    promise(plan, pointer, 8, key)
    plan.commands.append(Insert(_events.address, key, flags, 0, device.context.int_ptr))
    plan.commands += Increase(addressof(_next_key), 16), Store(addressof(device.is_watched), 8, 1)


def _destroy(plan: Plan, key: int) -> None:
    event = _event(plan, key)
    plan.commands += Release(event.handle), Remove(_events.address, event.address)


def _record(plan: Plan, key: int, _: int) -> None:
    event = _event(plan, key)
    if not _is_here(plan, event):
        raise refusal(CudaError.INVALID_RESOURCE_HANDLE, "the event and the stream belong to different devices")
    if not event.size & DISABLE_TIMING and not plan.load(plan.own("is_timed")):
        plan.decline()
        plan.stream.start_timing()
    plan.commands.append(Record(event.address + 8 * Entry._fields.index("handle")))


def _stream_wait(plan: Plan, _: int, key: int, flags: int) -> None:
    """Another device's event is waited for now."""
    require_flags(flags, WAIT_EXTERNAL)
    event = _event(plan, key)
    if event.handle:
        plan.commands.append((Follow if _is_here(plan, event) else Await)(event.handle))


def _synchronize(plan: Plan, key: int) -> None:
    if marker := _event(plan, key).handle:
        _ = plan.stream
        plan.commands.append(Await(marker))


def _query(plan: Plan, key: int) -> None:
    """Success counts as a wait, and so reports what a kernel has left for one."""
    marker = _event(plan, key).handle
    if is_pending(plan, marker):
        plan.result = CudaError.NOT_READY, 0
    elif marker and (words := plan.load(plan.own("complaint"))) and plan.load(words) != plan.load(words + 8):
        plan.commands.append(Await(marker))


def _elapsed_time(plan: Plan, pointer: int, *keys: int) -> None:
    promise(plan, pointer, 4, 0)
    start, end = (_event(plan, key) for key in keys)
    if not start.handle or not end.handle or (start.size | end.size) & DISABLE_TIMING or start.tag != end.tag:
        raise refusal(
            CudaError.INVALID_RESOURCE_HANDLE, "both events must have been recorded, with timing, on one device"
        )
    if is_pending(plan, start.handle) or is_pending(plan, end.handle):
        plan.result = CudaError.NOT_READY, 0
        return
    first, last = (_ask(plan, Op.EVENT_TIME, "event_time", event.handle) for event in (start, end))
    promise(plan, pointer, 4, (Real.of(last - first) / 1e6).single_bits)


PLANNERS: dict[str, Callable[..., None]] = {
    "cudaEventCreate": _create,
    "cudaEventCreateWithFlags": _create,
    "cudaEventDestroy": _destroy,
    "cudaEventRecord": _record,
    "cudaStreamWaitEvent": _stream_wait,
    "cudaEventSynchronize": _synchronize,
    "cudaEventQuery": _query,
    "cudaEventElapsedTime": _elapsed_time,
}
