"""A factorisation of large host arrays: they go up once, stay on the device while it runs, and come back once.

The core cannot replay such copies, and planning the launches outlasts running them, so those are kept here.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from clublas.api.decode import Operand, Values
from clublas.api.host_arrays import HostArrays, vet
from clublas.api.routine import Call
from clublas.core.commands import Append, Command, Launch
from clublas.errors import Failure, Status
from clublas.plans import staging
from clublas.plans.plan import Plan
from clublas.streams.stream import Stream
from clublas.streams.transfer import Block, host_array
from clublas.view import View

MOST_KEPT = 50_000  # commands, of about 1 KB each


class Recording(NamedTuple):
    commands: list[Command]  # with the operands' names in place of their buffers
    needs: dict[int, int]


class Recorder(Plan):
    may_be_kept = True

    def decline(self) -> None:
        self.may_be_kept = False


_kept: WeakKeyDictionary[Stream, dict[object, Recording]] = WeakKeyDictionary()  # the latest used comes last


def _recording(call: Call, values: Values, views: Mapping[str, View], plan: Plan) -> Recording:
    kept, workspace = _kept.setdefault(plan.stream, {}), plan.stream.workspace
    options = [values[argument.name] for argument in call.routine.arguments if argument.kind == "option"]
    key = call.routine.name, plan.device.uses_ptx, values["index_bytes"], *options, *(v[:3] for v in views.values())
    found = kept.pop(key, None)
    if not found or any(workspace.size_of(slot) < size for slot, size in found.needs.items()):
        recorder = Recorder(plan.handle)
        plan.held.push(recorder.held)
        named = {name: view._replace(plan=recorder, data=name) for name, view in views.items()}
        call.apply(values, named, HostArrays(recorder, call.routine.level, is_thunking=False))
        found = Recording([c.alone() if isinstance(c, Append) else c for c in recorder.commands], recorder.needs)
        if not recorder.may_be_kept:
            return found
        while kept and sum(len(other.commands) for other in (found, *kept.values())) > MOST_KEPT:
            del kept[next(iter(kept))]
    kept[key] = found
    return found


def _on(buffers: Mapping[str, Any], command: Command) -> Command:
    if not isinstance(command, Launch):
        return command
    kernel, groups, named, words = command
    return Launch(kernel, groups, [buffers[each] if type(each) is str else each for each in named], words)


def _block(operand: Operand, packing: staging.Packing, buffer: Any) -> Block:
    """The copying transposes a row-major matrix."""
    view = operand.view
    host = host_array(operand.handle, view.precision.size, view.rows, view.cols, view.rs, view.cs)
    return packing.into(buffer)[1]._replace(host=host)


def run(call: Call, values: Values, operands: list[Operand], plan: Plan) -> None:
    plan.decline()
    memory = plan.device.memory
    packings = {o.argument.name: staging.packed_matrix(o.view._replace(rs=1), o.handle) for o in operands}
    sizes, present = [packing.size for packing in packings.values()], [o for o in operands if o.span]
    for operand in present:
        vet(plan, operand)
    if sum(sizes) > memory.room_for_staging:
        cause = f"the arrays take {sum(sizes)} bytes, and the device has room for {max(0, memory.room_for_staging)}"
        raise Failure(Status.ALLOC_FAILED, cause + "; raise CLUBLAS_MEMORY_LIMIT" * memory.is_capped)
    with memory.staging(sizes) as staged:
        buffers = dict(zip(packings, staged, strict=True))
        blocks = [(o, _block(o, packings[o.argument.name], buffers[o.argument.name])) for o in present]
        staging.copy_meanwhile(plan, [block for o, block in blocks if o.is_read], upload=True)
        commands, needs = _recording(call, values, {name: packing.view for name, packing in packings.items()}, plan)
        plan.commands, plan.needs = [_on(buffers, command) for command in commands], dict(needs)
        outputs = {o.argument.name: block for o, block in blocks if o.argument.intent != "in"}
        solution = outputs.pop("b", None) if "info" in outputs else None
        staging.fetch(plan, list(outputs.values()))
        if solution and not outputs["info"].host.any():
            staging.copy_meanwhile(plan, [solution], upload=False)
