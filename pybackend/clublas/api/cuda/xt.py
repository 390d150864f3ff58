"""cublasXt. Its arrays may be anywhere, and a call waits for the device before and after."""

from collections.abc import Sequence

from clublas.api.cuda.operands import UnifiedPointers, host_scalar
from clublas.api.decode import Operand
from clublas.api.host_arrays import HostArrays, vet
from clublas.api.routine import Call
from clublas.core.commands import Finish, Reach, Wait
from clublas.memory.addresses import is_wide
from clublas.plans.plan import Plan
from clublas.view import View

ARRAYS_ANYWHERE = 2  # a request's pointer mode (fortran_iface/cuda/handles.h)


class Anywhere(UnifiedPointers):
    """Host arrays go to the device whole, beside those that are there."""

    def _vet(self, operand: Operand) -> None:
        vet(self.plan, operand)

    def _on_host(self, operand: Operand) -> View:
        self.plan.decline()
        return self._staged(operand, operand.packing())[0]

    def complete(self) -> None:
        super().complete()
        self.plan.commands.append(Wait())


def plan_call(call: Call, plan: Plan, words: Sequence[int]) -> None:
    """On host arrays it is thunking, which streams any size through the device, but no packed matrix."""
    values, _ = call.decoder.values(words), plan.stream
    for argument in call.routine.arguments:
        if argument.kind == "scalar":
            values[argument.name] = host_scalar(plan, argument, values[argument.name])
    plan.commands.append(Finish(Reach.WHOLE_DEVICE))
    if not plan.is_traced:  # large arrays are sent as the call is planned
        plan.run()
    streams = not any(array.storage == "packed" or is_wide(values[array.name]) for array in call.decoder.arrays)
    call.run(values, HostArrays(plan, call.routine.level, is_thunking=False) if streams else Anywhere(plan))
