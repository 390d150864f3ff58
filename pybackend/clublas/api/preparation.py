"""What blas mode's `auto` asks, so that no call waits for the compiler (fortran_iface/blas/prepare.c)."""

from contextlib import suppress

from clublas.api import protocol, rehearsal
from clublas.api.decode import Decoder
from clublas.api.protocol import Request
from clublas.api.rehearsal import Rehearsal, Serve
from clublas.core import library as core
from clublas.device import cache
from clublas.device.compiler import DoesNotBuild
from clublas.streams.handle import Handle

MOST_REMEMBERED = 4096

_ready: set[tuple[object, ...]] = set()  # the forms of calls whose kernels are at hand


def _form(decoder: Decoder, request: Request) -> tuple[object, ...]:
    addresses = rehearsal.array_words(decoder, request).values()
    return decoder.head, *(word for at, word in enumerate(request.words) if at not in addresses)


def _rehearsed(serve: Serve, decoder: Decoder, handle: Handle, request: Request) -> Rehearsal:
    rehearsal.rehearse_on_host_arrays(serve, decoder, request, stream := Rehearsal(handle.stream))
    return stream


def prepare(serve: Serve, decoder: Decoder, handle: Handle, request: Request) -> bytes:
    """Opens the device and builds a call's kernels. It gives up as soon as the program begins to exit."""
    while not core.exit_has_begun() and (stream := _rehearsed(serve, decoder, handle, request)).unbuilt:
        try:
            if stream.device.kernels.compiler.fill_cache(stream.recipes(), is_awaited=False):
                stream.device.build(sorted(stream.unbuilt))
        except DoesNotBuild as failure:
            if not stream.device.fall_back(failure):
                raise
            stream.forget_plans()
    if not core.exit_has_begun():
        cache.note_compiled(decoder.routine.name)
    return protocol.DONE


def serve_if_compiled(serve: Serve, decoder: Decoder, handle: Handle, request: Request) -> bytes:
    """If the call may wait, all that it lacks compiles at once. So does, later, a kernel that only the data calls for.
    The reply then says so."""
    compiler, form = handle.stream.device.kernels.compiler, _form(decoder, request)
    compiled, has_waited = compiler.compiled, False
    if form not in _ready:
        if not all(map(compiler.is_cached, recipes := _rehearsed(serve, decoder, handle, request).recipes())):
            if not (has_waited := bool(request.options & protocol.MAY_WAIT)):
                return protocol.LACKS_KERNELS
            with suppress(DoesNotBuild):  # the call meets that again, and falls back
                compiler.fill_cache(recipes, is_awaited=True)
        if len(_ready) == MOST_REMEMBERED:
            _ready.clear()
        _ready.add(form)
        cache.note_compiled(decoder.routine.name)
    reply = serve(handle, request)
    return protocol.flagged(reply, protocol.NOT_COMPILED) if has_waited or compiler.compiled > compiled else reply
