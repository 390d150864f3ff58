"""Limits, preferences and advice. None changes a result, so each is checked, and kept only to be read back."""

import ctypes
from collections import defaultdict
from ctypes import c_int, c_uint64
from weakref import WeakKeyDictionary

from clublas.api.cuda.outputs import give, taken
from clublas.errors import CudaError, refusal
from clublas.memory import host_memory
from clublas.memory.host_memory import HostKind
from clublas.streams import peers
from clublas.streams.handle import Handle
from clublas.streams.stream import Stream

LIMITS = 1 << 10, 1 << 20, 8 << 20, 2, 2048, 64, 0  # as a program finds them, by cudaLimit
CACHE_CHOICES, BANK_CHOICES, FOUR_BYTE_BANKS = range(4), range(3), 1
CPU = -1  # in place of a device's number
ADVICE, ADVICE_FOR_A_DEVICE = range(1, 7), (3, 5, 6)  # cudaMemoryAdvise
ATTACHMENTS = 1, 2, 4
FIRST_POOL = 0x100  # the default pool of device 0; the others follow
# Three kinds of reuse, and a threshold.
POOL_ATTRIBUTES: dict[int, c_int | c_uint64] = {1: c_int(1), 2: c_int(1), 3: c_int(1), 4: c_uint64(0)}
# By cudaLaunchAttributeID: a window of access, a way to wait, a priority, a map of domains, and a domain.
STREAM_ATTRIBUTES = {1: bytes(32), 3: bytes(c_int(1)), 8: bytes(4), 9: bytes(2), 10: bytes(4)}
PRIORITY = 8

_of_devices: defaultdict[int, dict[object, int]] = defaultdict(dict)
_of_streams: WeakKeyDictionary[Stream, dict[int, bytes]] = WeakKeyDictionary()


def device_number(handle: Handle) -> int:
    """Without opening the device."""
    return handle.stream.device.number if handle.started else peers.chosen_number()


def kept_for(number: int) -> dict[object, int]:
    return _of_devices[number]


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise refusal(CudaError.INVALID_VALUE, fault)


def cudaDeviceSetLimit(handle: Handle, limit: int, value: int) -> None:
    _require(0 <= limit < len(LIMITS), f"the limit ({limit}) is no cudaLimit")
    kept_for(device_number(handle))["limit", limit] = value


def cudaDeviceGetLimit(handle: Handle, pointer: int, limit: int) -> None:
    _require(0 <= limit < len(LIMITS), f"the limit ({limit}) is no cudaLimit")
    give(pointer, c_uint64(kept_for(device_number(handle)).get(("limit", limit), LIMITS[limit])))


def cudaDeviceSetCacheConfig(handle: Handle, choice: int) -> None:
    _require(choice in CACHE_CHOICES, f"the choice ({choice}) is no cudaFuncCache")
    kept_for(device_number(handle))["cache"] = choice


def cudaDeviceGetCacheConfig(handle: Handle, pointer: int) -> None:
    give(pointer, c_int(kept_for(device_number(handle)).get("cache", 0)))


def cudaDeviceSetSharedMemConfig(handle: Handle, choice: int) -> None:
    """As on every GPU that CUDA 12 supports, the size of a bank is fixed."""
    _require(choice in BANK_CHOICES, f"the choice ({choice}) is no cudaSharedMemConfig")


def cudaDeviceGetSharedMemConfig(handle: Handle, pointer: int) -> None:
    give(pointer, c_int(FOUR_BYTE_BANKS))


def _require_managed(address: int, size: int) -> None:
    found = host_memory.ranges.find(address)
    is_within = found is not None and found.buffer.kind is HostKind.MANAGED and 0 < size <= found.end - address
    _require(is_within, "the range is not within managed memory")


def _require_location(device: int) -> None:
    if device != CPU:
        peers.peer(device)


def cudaMemAdvise(handle: Handle, address: int, size: int, advice: int, device: int) -> None:
    _require(advice in ADVICE, f"the advice ({advice}) is no cudaMemoryAdvise")
    _require_managed(address, size)
    if advice in ADVICE_FOR_A_DEVICE:
        _require_location(device)


def cudaMemPrefetchAsync(handle: Handle, address: int, size: int, device: int, _: int) -> None:
    """A call fetches just the cells that it needs, so there is nothing to move."""
    _require_managed(address, size)
    _require_location(device)


def cudaStreamAttachMemAsync(handle: Handle, _: int, address: int, size: int, flags: int) -> None:
    _require(flags in ATTACHMENTS, f"the flags ({flags:#x}) are no cudaMemAttach value")
    _require_managed(address, size or 1)


def cudaDeviceGetDefaultMemPool(handle: Handle, pointer: int, device: int) -> None:
    peers.peer(device)
    give(pointer, c_uint64(FIRST_POOL + device))


cudaDeviceGetMemPool = cudaDeviceGetDefaultMemPool


def _of_pool(pool: int) -> dict[object, int]:
    _require(0 <= pool - FIRST_POOL < peers.device_count(), f"the pool ({pool:#x}) is no device's default one")
    return kept_for(pool - FIRST_POOL)


def _first_of_pool(attribute: int) -> c_int | c_uint64:
    _require(attribute in POOL_ATTRIBUTES, f"a pool of clublas has no attribute {attribute}")
    return POOL_ATTRIBUTES[attribute]


def cudaMemPoolSetAttribute(handle: Handle, pool: int, attribute: int, pointer: int) -> None:
    first = _first_of_pool(attribute)
    _of_pool(pool)["pool", attribute] = type(first).from_buffer_copy(taken(pointer, ctypes.sizeof(first))).value


def cudaMemPoolGetAttribute(handle: Handle, pool: int, attribute: int, pointer: int) -> None:
    first = _first_of_pool(attribute)
    give(pointer, type(first)(_of_pool(pool).get(("pool", attribute), first.value)))


def cudaMemPoolTrimTo(handle: Handle, pool: int, kept: int) -> None:
    """Freed memory is given back whenever an allocation needs it."""
    _of_pool(pool)


def _of_stream(stream: Stream, attribute: int) -> bytes:
    _require(attribute in STREAM_ATTRIBUTES, f"a stream has no attribute {attribute}")
    return _of_streams.get(stream, STREAM_ATTRIBUTES)[attribute]


def cudaStreamSetAttribute(handle: Handle, _: int, attribute: int, pointer: int) -> None:
    value = taken(pointer, len(_of_stream(handle.stream, attribute)))
    if attribute != PRIORITY:  # whose range is 0 to 0
        _of_streams[handle.stream] = _of_streams.get(handle.stream, STREAM_ATTRIBUTES) | {attribute: value}


def cudaStreamGetAttribute(handle: Handle, _: int, attribute: int, pointer: int) -> None:
    value = _of_stream(handle.stream, attribute)
    give(pointer, ctypes.create_string_buffer(value, len(value)))


def cudaStreamCopyAttributes(handle: Handle, _: int, key: int) -> None:
    source = peers.handle_of(key).stream if key > 2 else handle.stream.leader
    _of_streams[handle.stream] = _of_streams.get(source, STREAM_ATTRIBUTES)
