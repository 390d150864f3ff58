"""Allocating and freeing device memory. While the pool can serve them, the core replays both."""

from contextlib import suppress

from clublas.api.perform import at_once
from clublas.core.commands import Finish, Increase, Insert, Reach, Remove, Store
from clublas.core.tables import Entry
from clublas.errors import Failure
from clublas.integers import rounded
from clublas.launchers import pointers
from clublas.launchers.transfers import is_watched
from clublas.memory.addresses import Addresses, gap_after, is_wide
from clublas.memory.memory import GRAIN
from clublas.plans.plan import Plan
from clublas.streams import peers
from clublas.streams.stream import Stream


def _drop_mirrors(stream: Stream) -> None:
    peers.finish(streams := peers.streams(stream.device))
    for other in streams:
        if other.is_known_idle:
            other.mirrors.clear()


def _new_buffer(stream: Stream, size: int) -> int:
    """Puts one in the pool, and returns its size. If memory is short, what is kept for reuse goes first."""
    memory, queue, buffer = stream.device.memory, stream.queues[-1], None
    if memory.mirrored and memory.used + size > memory.limit - memory.reserved:
        _drop_mirrors(stream)
    with suppress(Failure):
        buffer = memory.resident(memory.reusable_size(size), queue)
    if not buffer:
        memory.await_staging(0)
        memory.reclaim()
        stream.settle()  # buffers linger until the kernels that use them are done
        _drop_mirrors(stream)
        buffer = memory.resident(size, queue)
    (place,) = pointers.locate(stream, [buffer.int_ptr]) if stream.device.addresses.books.is_located else (0,)
    memory.add_to_pool(buffer, Entry(buffer.size, handle=buffer.int_ptr, place=place))
    return int(buffer.size)


def _address(plan: Plan, size: int, is_narrow: bool) -> int:
    addresses = plan.device.addresses
    if is_narrow:
        plan.decline()
        return addresses.place_narrow(size)
    cursor, reach = addresses.book("next"), size + gap_after(size)
    if plan.load(cursor) + reach > plan.load(addresses.book("ceiling")):
        plan.decline()
        addresses.make_room(reach)
    start = plan.load(cursor)
    plan.commands.append(Store(cursor, 8, start + reach))
    return start


def _account(plan: Plan, size: int) -> None:
    """So many bytes pass from the pool to the program."""
    memory, changes = plan.device.memory, plan.device.addresses.book("changes")
    plan.commands += (
        Increase(memory.book("allocated"), size),
        Increase(memory.book("pooled"), -size),
        Increase(changes, 1),
    )


def allocate(plan: Plan, size: int, is_narrow: bool = False) -> int:
    """A buffer from the pool may be in use by queued work, which later calls follow."""
    device, whole = plan.device, rounded(size, GRAIN)
    memory, pool = device.memory, device.memory.pool.address
    most = memory.largest_fit(whole, plan.load(memory.book("allocated")))
    if whole > memory.limit or (spare := plan.find(pool, whole - 1).following).key > most:
        plan.decline()
        spare = plan.find(pool, _new_buffer(plan.stream, whole))
    start, usable = _address(plan, whole, is_narrow), size if device.checks else whole
    plan.commands.append(Remove(pool, spare.address))
    plan.commands.append(Insert(device.addresses.table.address, start, usable, spare.handle, spare.key, spare.place))
    _account(plan, spare.key)
    return start


def free(plan: Plan, address: int) -> None:
    """CUDA's free waits for the device. That is left out while nothing but a query could tell."""
    if not plan.handle.started or not is_wide(address) or not plan.device.addresses.could_own(address):
        plan.decline()
        if (owner := peers.owner_of(address)) and owner.device is not getattr(plan.handle.started, "device", None):
            with at_once(owner) as other:
                free(other, address)
            return
        (plan.device.addresses if plan.handle.started else Addresses()).retire(address)
    memory, addresses = plan.device.memory, plan.device.addresses
    live = plan.find(addresses.table.address, address)
    if live.key != address:
        plan.decline()
        addresses.retire(address)
    size, age = live.tag, plan.load(addresses.book("changes"))
    if memory.would_overflow(size, plan.load(memory.book("pooled")), plan.load(memory.pool.address)):
        plan.decline()
        plan.held.callback(memory.trim)
    plan.commands += Remove(addresses.table.address, live.address), Increase(addresses.book("changes"), 1)
    waits = is_watched(plan) or plan.load(addresses.book("is_located"))  # the driver knows nothing of listed members
    owing = Store(plan.own("owed"), 8, plan.load(plan.own("turns")))
    plan.commands.append(Finish(Reach.WHOLE_DEVICE) if waits else owing)
    plan.commands.append(Insert(memory.pool.address, size, 0, live.handle, age, live.place))
    _account(plan, -size)
