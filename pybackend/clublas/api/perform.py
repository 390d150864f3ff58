"""Plans a request, runs the plan, and gives it to the core if that asked for one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from clublas import settings
from clublas.api import protocol
from clublas.api.protocol import Request
from clublas.device import self_check
from clublas.device.compiler import Compiler, DoesNotBuild
from clublas.plans import encoding
from clublas.plans.plan import Declined, Plan
from clublas.precision import Precision
from clublas.streams.handle import Handle
from clublas.streams.stream import Stream

Planner = Callable[[Plan, Sequence[int]], None]  # gets the words of the arguments


def _trial(check: self_check.SelfCheck, precision: Precision, compiler: Compiler) -> bool:
    from clublas.api import trials  # few programs need it

    return trials.run(check, precision, compiler)


self_check.trial = _trial


def _carry_out(plan: Plan, request: Request, planner: Planner) -> bytes:
    def keep(words: bytes) -> bytes:
        if plan.is_traced and (stream := plan.handle.started) and stream.replays:
            stream.store(words, request=request.raw, word_count=len(request.words))
        return words

    try:
        words = plan.trace.words or request.words
        plan.context = words[1 : request.first_argument]
        try:
            planner(plan, words[request.first_argument :])
        except Declined:
            keep(encoding.encoded(plan.trace, []))
            raise
        uses_device, answer = plan.uses_device, plan.run(keep(plan.encoded()))
        must_finish = bool(request.options & protocol.MUST_FINISH)
        if plan.handle.started and not plan.stream.is_borrowed:
            plan.conclude(uses_device and (must_finish or plan.device.checks))
    except BaseException as error:
        vars(error)["touched"] = plan.wrote_host  # whatever it is, the host BLAS must not then repeat the call
        raise
    finally:
        plan.close()
    return protocol.success(answer.result, answer.bytes_moved, answer.flags)


@contextmanager
def at_once(stream: Stream) -> Iterator[Plan]:
    """A plan of its own for a step that a call must wait for."""
    with closing(Plan(Handle(stream))) as plan:
        yield plan
        plan.run()
        plan.conclude(must_finish=True)


def _attempt(handle: Handle, request: Request, planner: Planner) -> bytes:
    replays = handle.started.replays if handle.started else not settings.switch("CLUBLAS_CHECK")
    if request.options & protocol.PLAN_WANTED and replays:
        with suppress(Declined):
            return _carry_out(Plan(handle, request.words), request, planner)
    return _carry_out(Plan(handle), request, planner)


def perform(handle: Handle, request: Request, planner: Planner) -> bytes:
    while True:
        try:
            return _attempt(handle, request, planner)
        except DoesNotBuild as failure:
            if not handle.stream.device.fall_back(failure):
                raise
            handle.stream.forget_plans()
            if failure.touched:
                raise
