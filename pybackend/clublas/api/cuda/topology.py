"""Where the devices are, and that none reaches another's memory. Copies between them pass through the host."""

import ctypes
import re
from ctypes import c_int

from clublas.api.cuda.outputs import give, require_flags
from clublas.device.facts import facts
from clublas.errors import CudaError, refusal
from clublas.streams import peers
from clublas.streams.handle import Handle

LINK_ATTRIBUTES = range(1, 6)  # cudaDeviceP2PAttr
BUS_ID = re.compile(r"(?:([0-9a-f]+):)?([0-9a-f]+):([0-9a-f]+)(?:\.([0-9a-f]+))?", re.IGNORECASE)


def cudaDeviceCanAccessPeer(handle: Handle, pointer: int, device: int, other: int) -> None:
    peers.peer(device)
    peers.peer(other)
    give(pointer, c_int(0))


def _require_two(device: int, other: int) -> None:
    if peers.peer(device) is peers.peer(other):
        raise refusal(CudaError.INVALID_DEVICE, f"device {device} is not its own peer")


def cudaDeviceEnablePeerAccess(handle: Handle, other: int, flags: int) -> None:
    require_flags(flags, 0)
    peers.peer(other)
    raise refusal(CudaError.PEER_ACCESS_UNSUPPORTED, "no device reaches another's memory; copies work without it")


def cudaDeviceDisablePeerAccess(handle: Handle, other: int) -> None:
    peers.peer(other)
    raise refusal(CudaError.PEER_ACCESS_NOT_ENABLED, "no device reaches another's memory")


def cudaDeviceGetP2PAttribute(handle: Handle, pointer: int, attribute: int, device: int, other: int) -> None:
    _require_two(device, other)
    if attribute not in LINK_ATTRIBUTES:
        raise refusal(CudaError.INVALID_VALUE, f"attribute {attribute} is no cudaDeviceP2PAttr")
    give(pointer, c_int(0))


def _place(number: int) -> tuple[int, ...]:
    """Domain, bus, slot and function. Where the driver tells none, the function keeps the devices apart."""
    known = facts(peers.peer(number))
    parts = (known.get(field, [0])[0] for field in ("pciDomainID", "pciBusID", "pciDeviceID"))
    return *parts, 0 if "pciBusID" in known else number


def cudaDeviceGetPCIBusId(handle: Handle, pointer: int, length: int, device: int) -> None:
    text = "{:04X}:{:02X}:{:02X}.{:X}".format(*_place(device)).encode()
    if length > 0:
        give(pointer, ctypes.create_string_buffer(text[: length - 1]))
    if length <= len(text):
        raise refusal(CudaError.INVALID_VALUE, f"the text needs {len(text) + 1} bytes")


def cudaDeviceGetByPCIBusId(handle: Handle, pointer: int, text: int) -> None:
    found = BUS_ID.fullmatch(ctypes.string_at(text).decode(errors="replace")) if text else None
    if not found:
        raise refusal(CudaError.INVALID_VALUE, "the text is not of the form domain:bus:slot.function")
    wanted = tuple(int(part or "0", 16) for part in found.groups())
    number = next((number for number in range(peers.device_count()) if _place(number) == wanted), None)
    if number is None:
        raise refusal(CudaError.INVALID_DEVICE, f"no device is at {found[0]}")
    give(pointer, c_int(number))
