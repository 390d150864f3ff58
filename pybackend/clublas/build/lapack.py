"""How blas mode declares the rows of the tables under LAPACK's names, and under LAPACKE's."""

from clublas.build.signatures import Form, Signature
from clublas.resources import read_table
from clublas.spec.table import Argument, Routine, offered_by

# C programs pass null pointers for the bounds that their range does not use.
RULES = {
    "work": ("void *{0}", "{0}"),
    "place": ("const clublas_int *{0}", "{0} ? *{0} : 0"),
    "number": ("const {type} *{0}", "{0} ? bits({0}, 0, {bytes}) : 0"),
}


class Lapack(Signature):
    interface = "LAPACK"

    def __init__(self, routine: Routine) -> None:
        super().__init__(routine, "blas")

    def _rule(self, argument: Argument) -> tuple[str, str]:
        if argument.name == "info":  # the entry point delivers it
            return "clublas_int *{0}", "&outcome, 0" if argument.holds else "&outcome"
        if argument.holds:
            return "{const}clublas_int *{0}", "{0}, 0"
        return RULES.get(argument.kind) or super()._rule(argument)

    @property
    def costs(self) -> str:
        """The fields of a `struct costs`."""
        table, operation = read_table("symbol_maps", "costs.toml"), self.routine.operation
        costs = table["default"] | table.get(operation.partition(".")[0], {}) | table.get(operation, {})
        return ", ".join(f".{name} = {value}" for name, value in costs.items())

    @property
    def is_query(self) -> str:
        """A C expression."""
        sizes = [argument.name for argument in self.routine.arguments if argument.kind == "work_size"]
        return " || ".join(f"{self.values[name]} == -1" for name in sizes) or "0"

    @property
    def form(self) -> Form:
        return Form("void", self._parameters)


class Lapacke(Lapack):
    """Only the _work functions: every LAPACKE's others call those, but MKL's do not go on to the Fortran names.

    Integers are declared as wide as their registers, so that they reach a host LAPACKE of either width whole.
    """

    interface = "LAPACKE"

    def __init__(self, routine: Routine) -> None:
        super().__init__(routine)
        self.layout = "layout_letter(layout)"

    def _rule(self, argument: Argument) -> tuple[str, str]:
        if argument.kind == "option":
            return "char {0}", "{0}"
        if argument.kind == "number":
            return "{type} {0}", "bits(&{0}, 0, {bytes})"
        is_integer = argument.kind in ("size", "leading", "work_size", "problem", "place")
        return ("int64_t {0}", "(clublas_int){0}") if is_integer else super()._rule(argument)

    @property
    def symbol(self) -> str:
        return f"LAPACKE_{self.routine.name}_work"

    @property
    def form(self) -> Form:
        """INFO, the last argument, is the result."""
        return Form("int64_t", ["int layout", *self._parameters[:-1]])


def signatures() -> list[Lapack]:
    return [kind(routine) for kind in (Lapack, Lapacke) for routine in offered_by("lapack")]
