"""Functions that are plans of their own.

A call of a `planned` function adds one command, with its arguments as words. The core replaces that with the
function's own plan for those words, which Python traces when the core first lacks it. So a recursion is traced once
for each of its few paths, whatever the sizes, and the core does the recursing.

Such a function returns nothing, and has a view among its arguments. Those may be views, integers, scalars (annotated
`complex`), and tuples of these. Anything else, such as a bool or None, is a constant of the plan.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec

from clublas.core.commands import Invoke, Reply
from clublas.plans.encoding import encoded, word_of
from clublas.plans.plan import Declined, Plan, functions
from clublas.plans.symbolic import Symbol
from clublas.precision import Precision
from clublas.scalar import Place, Scalar, words_of
from clublas.streams.handle import Handle
from clublas.view import View

Arguments = ParamSpec("Arguments")


def _views(arguments: Sequence[Any]) -> Iterator[View]:
    for argument in arguments:
        if type(argument) is View:
            yield argument
        elif isinstance(argument, tuple | list):
            yield from _views(argument)


def _pack(argument: Any, words: list[Any]) -> Any:
    """Adds its words, and returns its form: all that the words leave out."""
    if type(argument) is View:
        offset, rows, cols, rs, cs, qr, qc, kl, ku, flags, stride, precision, _, data, batch, _ = argument
        words += offset, rows, cols, rs, cs, kl, ku, flags, stride, word_of(data), batch
        return View, precision, qr, qc
    if type(argument) in (int, Symbol):
        words.append(argument)
        return (int,)
    if isinstance(argument, Scalar):
        words += argument.parts
        return Scalar, argument.precision
    if isinstance(argument, Place):
        words.append(argument.changes)
        return Place, _pack(argument.cell, words)
    if isinstance(argument, tuple | list):
        return tuple, getattr(type(argument), "_make", tuple), *[_pack(part, words) for part in argument]
    return None, argument


def _unpack(form: Any, words: Iterator[Any], plan: Plan) -> Any:
    kind, *rest = form
    if kind is View:
        precision, qr, qc = rest
        offset, rows, cols, rs, cs, kl, ku, flags, stride, data, batch = (next(words) for _ in range(11))
        return View(offset, rows, cols, rs, cs, qr, qc, kl, ku, flags, stride, precision, plan, data, batch)
    if kind is int:
        return next(words)
    if kind is Scalar:
        return Scalar(rest[0], next(words), next(words))
    if kind is Place:
        changes = next(words)
        return Place(_unpack(rest[0], words, plan), changes)
    if kind is tuple:
        return rest[0]([_unpack(part, words, plan) for part in rest[1:]])
    return rest[0]


class Instance(NamedTuple):
    """A function, for one form of arguments. Its words are the round, the first free slot, and the arguments'."""

    body: Callable[..., None]
    form: Any
    is_repeated: bool
    is_aside: bool

    def _add(self, plan: Plan, words: Sequence[Any]) -> None:
        each = iter(words)
        round, plan.next_slot = next(each), next(each)
        plan.is_aside = self.is_aside
        arguments = _unpack(self.form, each, plan)
        self.body(round, *arguments) if self.is_repeated else self.body(*arguments)

    def unroll(self, plan: Plan, count: int, words: Sequence[Any]) -> None:
        slot = plan.next_slot
        for round in range(count):
            self._add(plan, [round, *words[1:]])
        plan.next_slot, plan.is_aside = slot, False

    def trace(self, handle: Handle, words: Sequence[int]) -> bool:
        """Gives the core its plan for these words. Returns whether that was new."""
        plan = Plan(handle, words)
        try:
            self._add(plan, plan.trace.words)
            commands = plan.commands or [Reply()]  # none would say that it has declined
        except Declined:
            commands = []
        return handle.stream.store(encoded(plan.trace, commands), function=_numbers[self])


_numbers: dict[Instance, int] = {}


def _scalar(number: Any, precision: Precision) -> Any:
    """An operation's own constant, and a real scalar, take the same plan as any other."""
    return number if isinstance(number, Place) else Scalar(precision, *words_of(number, precision))


class _Function:
    def __init__(self, body: Callable[..., None], is_repeated: bool) -> None:
        self._body, self._is_repeated = body, is_repeated
        names = body.__code__.co_varnames[is_repeated : body.__code__.co_argcount]
        self._is_scalar = [body.__annotations__[name] is complex for name in names]

    def _invoke(self, count: int, arguments: Sequence[Any]) -> None:
        views = list(_views(arguments))
        plan, precision = views[0].plan, views[0].precision
        if plan.unrolls or not plan.stream.replays or any(v.on_host or v.offsets is not None for v in views):
            round = 0
            while round < count:
                self._body(round, *arguments) if self._is_repeated else self._body(*arguments)
                round += 1
            return
        words = [0, plan.next_slot]
        typed = zip(arguments, self._is_scalar, strict=False)
        form = _pack([_scalar(each, precision) if is_scalar else each for each, is_scalar in typed], words)
        instance = Instance(self._body, form, self._is_repeated, plan.is_aside)
        if instance not in _numbers:
            _numbers[instance] = len(functions)
            functions.append(instance)
        plan.commands.append(Invoke(_numbers[instance], count, words))


class planned(_Function, Generic[Arguments]):
    def __init__(self, body: Callable[Arguments, None]) -> None:
        super().__init__(body, is_repeated=False)

    def __call__(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> None:
        assert not named
        self._invoke(1, arguments)


class repeated(_Function, Generic[Arguments]):
    """The body of a loop. Its first argument is the round, from 0, and its caller gives their count there."""

    def __init__(self, body: Callable[Concatenate[int, Arguments], None]) -> None:
        super().__init__(body, is_repeated=True)

    def __call__(self, count: int, /, *arguments: Arguments.args, **named: Arguments.kwargs) -> None:
        assert not named
        self._invoke(count, arguments)
