"""Finds the devices that a program may use, and opens one."""

from functools import cache

import pyopencl as cl

from clublas import settings
from clublas.core import library as core
from clublas.device import process, selection, visibility
from clublas.device.device import Device
from clublas.errors import SetupError
from clublas.memory.addresses import OTHER_DEVICES, SHARE, Addresses
from clublas.streams.stream import Stream


@cache
def listed() -> tuple[list[cl.Device], int]:
    """The peers, and the number of the one that is used unless the program names another."""
    with core.compiling():
        devices = selection.all_devices()
        peers = visibility.visible([devices[index] for index in selection.peers_among(devices)], devices)
        return peers, selection.local_rank() % len(peers)


def open_device(number: int | None = None, key: int = 0) -> Stream:
    """The default stream of the chosen device or, under a `key`, of another."""
    limit = settings.memory_limit()
    try:
        peers, chosen = listed()
        number = chosen if number is None else number
        with core.compiling(), process.starting_driver():
            device = Device(selection.context_for(peers[number]), peers[number], limit)
            device.number = number
            if number != chosen:
                device.addresses = Addresses(OTHER_DEVICES[number * SHARE : (number + 1) * SHARE])
            stream, is_cpu = Stream(device, key=key), selection.is_cpu(device.opencl)
    except cl.Error as error:
        remedy = "run `clublas doctor`, or choose another with CLUBLAS_DEVICE"
        raise SetupError(f"the device will not open ({error}); {remedy}") from error
    stream.open()
    if is_cpu and not settings.text("CLUBLAS_DEVICE"):
        device.say_once(f"no GPU found, so running on the CPU device {device.name}")
    return stream
