"""The rows that are programs of their own, table by table, and how each table is measured."""

from collections.abc import Iterator
from typing import NamedTuple

from clublas.bench.contestants import HOST
from clublas.bench.harness import Method, Row
from clublas.bench.results import Measure
from clublas.precision import PRECISIONS

FULL_SCALE, FORTRAN_ORDER = 8192, 2048
LATER, FIRST, WHOLE, EMPTY_WHOLE = Measure.LATER, Measure.FIRST, Measure.WHOLE, Measure.EMPTY_WHOLE
UNREHEARSED = Method((LATER, FIRST, WHOLE, EMPTY_WHOLE), passes=4, warming=1, is_alone=True)
REPEATED = Method((LATER,), passes=3)
IN_TURNS = Method((LATER,), passes=1, is_alone=True, beside=HOST)


class Table(NamedTuple):
    part: str  # the word that chooses it
    title: str
    method: Method
    scale: int
    rows: list[Row]
    is_whole: bool = False  # it takes minutes for even one row, so no row's name chooses it


def _programs(n: int) -> Iterator[Table]:
    blas, solver, runtime = "cuda blas_programs", "cuda solver_programs", "cuda runtime_programs"
    rows = [
        Row("Lanczos", blas, "lanczos"),
        Row("Plane waves", solver, "plane_waves", "z"),
        Row("Purification", blas, "purification"),
        Row("Green's function", solver, "greens_function", "z"),
        Row("Kalman filter", solver, "kalman_filter"),
        Row("Block-sparse product", "cuda lists", "block_sparse_product"),
        Row("Tensor contractions", blas, "contractions"),
        Row("Frontal matrices", solver, "frontal_matrices"),
        Row("Tensor train", solver, "tensor_train"),
        Row("Wrapped calls", runtime, "wrapped_calls"),
        Row("Managed arrays", runtime, "managed_arrays"),
        Row("Many streams", runtime, "many_streams"),
        Row("Spectral elements", blas, "spectral_elements"),
        Row("Active set", blas, "active_set"),
        Row("Least squares", solver, "least_squares"),
    ]
    yield Table("programs", "Programs in C, with new sizes in every pass", UNREHEARSED, n, rows)
    method = Method((WHOLE, Measure.WARMED_WHOLE), passes=1, warming=1, is_alone=True)
    yield Table("warm", "The same programs on a machine that has run `clublas warm`", method, n, rows, is_whole=True)
    rows = [Row(f"d{name} at new sizes", "cuda factorisations", name) for name in ("getrf", "potrf", "geqrf", "trsm")]
    yield Table("sizes", "Sizes that are each met once, per call", Method((LATER, FIRST), 2, warming=1), n, rows)
    places = {"in_a_pool": "in a pool", "in_own_allocations": "each its own allocation"}
    rows = [
        Row(f"Listed blocks of order {order}, {place}", "cuda lists", function, order=order)
        for function, place in places.items()
        for order in ((5, 8, 13, 16, 23, 32) if function == "in_a_pool" else (13,))
    ]
    yield Table("lists", "gemmBatched on scattered lists, per call", REPEATED, n, rows)


def _fortran(n: int) -> Iterator[Table]:
    device, thunking = "fortran device", "fortran thunking"
    rows = [
        Row("LU in blocks of 64", device, "lu"),
        Row("Gram-Schmidt", device, "gram_schmidt"),
        Row("Conjugate gradients", device, "conjugate_gradients"),
        Row("A sweep over columns", device, "column_sweep"),
        Row("Small products", device, "small_products"),
        Row("Allocate, multiply, free", device, "allocate_multiply_free"),
        Row("Givens rotations", device, "givens"),
        Row("Complex Householder QR", device, "householder", "z"),
        Row("Cholesky in blocks of 64", device, "cholesky"),
        Row("Subspace iteration, thunking", thunking, "subspace_iteration"),
    ]
    yield Table("algorithms", f"Fortran programs, with a new order near {n} in every pass", UNREHEARSED, n, rows)
    gemms = {"gemm_small": n // 32, "gemm_medium": n // 8, "gemm_large": n // 2}
    loops = [Row(f"dgemm n={order}, thunking", thunking, function) for function, order in gemms.items()]
    loops.insert(0, Row(f"daxpy n={n}, chained", device, "axpy_chain"))
    yield Table("loops", "Loops in Fortran, per call", REPEATED, n, loops)
    rows = [row._replace(program="fortran cuda") for row in rows if row.program == device]
    yield Table("handles", "The Fortran programs on a handle", REPEATED._replace(warming=1), n, rows)


def _large(n: int, largest_buffer: int) -> Iterator[Table]:
    named = [
        (f"Conjugate gradients, scalars on the device, n={n // 4}", "conjugate_gradients", n // 4),
        *((f"Strided batch of {n // 2} dgemm n={order}", "batched_gemm", order) for order in (8, 32, 128)),
        (f"Pinned copy to the device, n={n // 2}", "pinned_upload", n // 2),
        (f"Pinned copy to the host, n={n // 2}", "pinned_download", n // 2),
        *((f"Upload, dgemm and download in two streams, n={order}", "two_streams", order) for order in (n // 2, n)),
    ]
    rows = [Row(name, "cuda streams", function, order=order) for name, function, order in named]
    yield Table("streams", "Handles, streams and pinned memory", REPEATED, n, rows)
    rows = [
        Row(f"{letter}{routine} n={order}", "cuda factorisations", routine, letter, order)
        for order in (n // 4, n, 2 * n)
        for letter, precision in PRECISIONS.items()
        for routine in ("getrf", "potrf", "geqrf")
        if order**2 * precision.size <= largest_buffer
    ]
    yield Table("factorisations", "cusolverDn on the device", Method((LATER,), passes=2), n, rows)


def _spectral(n: int) -> Iterator[Table]:
    """Where cuSOLVER has several methods, each has a row. One solver stands behind all of clublas's."""

    def table(part: str, title: str, *cases: tuple[str, str, int, int]) -> Table:
        rows = [
            Row(f"{p.upper()} {name}", "cuda spectral", row, p, *sizes) for name, row, *sizes in cases for p in "dz"
        ]
        return Table(part, title, Method((LATER,), passes=2), n, rows)

    def at(function: str, *orders: int, name: str = "") -> list[tuple[str, str, int, int]]:
        return [(f"{name or function} n={order}", function, order, 0) for order in orders]

    small, members = max(4, n // 64), min(n, 32)
    yield table("eigenproblems", "Eigenproblems, with vectors", *at("syevd", n // 16, n // 4, n, 2 * n))
    tenth = at("sygvdx", n // 4, n, name="sygvdx, the lowest tenth,")
    yield table("eigenproblems", "Generalised eigenproblems", *at("sygvd", n // 4, n), *tenth)
    cases = *at("syevd", small), *at("syevj", small), *at("xsyev", small, name="XsyevBatched, one of")
    batches = *at("syevj_batch", members, name="syevjBatched"), *at("xsyev_batch", members, name="XsyevBatched")
    yield table("eigenproblems", "Small eigenproblems, and batches of 1000", *cases, *batches)
    count = n // 256 + 1
    changing = (f"syevd near n={n // 8}, changing", "syevd", n // 8, count)
    yield table("eigenproblems", "New orders", changing, (f"syevd n={n // 8}, repeated", "syevd", n // 8, -count))
    yield table("svd", "The SVD, with vectors, beside cuSOLVER's fastest", *at("gesvdp", n // 16, n // 4, n))
    yield table("svd", "The same beside its gesvd", *at("gesvd", n // 4, n // 2))
    high = 100_000 * n // FULL_SCALE
    tall = ((f"{method}, {high} rows", method, high, 0) for method in ("gesvd", "gesvdj", "gesvdp"))
    cases = *at("gesvdj", small), *at("gesvdp", small), *at("gesvdj_batch", members, name="gesvdjBatched")
    yield table("svd", "Tall and small SVDs, and a batch of 1000", *tall, *cases)
    rows = [Row(f"{name.upper()} n={n}", "unmodified", name[1:], "d", n, 1) for name in ("dsyevd", "dgesdd")]
    title = "An unmodified program under `clublas run`, after a smaller call"
    yield Table("spectra", title, Method((LATER,), passes=2, is_alone=True, takes_all_cores=True), n, rows)


def _host_arrays(n: int) -> Iterator[Table]:
    def orders(least: int) -> list[int]:
        return [n >> halvings for halvings in reversed(range((n // least).bit_length()))]

    def solves(order: int, calls: int, note: str, letters: str = "dz") -> list[Row]:
        return [Row(f"{p.upper()}GESV n={order}, {note}", "unmodified", "gesv", p, order, calls) for p in letters]

    whole = Method((WHOLE, EMPTY_WHOLE), passes=1, warming=1, is_alone=True, takes_all_cores=True)
    twice = (LATER, FIRST, WHOLE, Measure.EMPTY_LATER, Measure.EMPTY_FIRST, EMPTY_WHOLE)
    title = "An unmodified program under `clublas run`"
    method = whole._replace(measures=twice, passes=2, warming=2)
    yield Table("solves", f"{title}: two passes of one call", method, n, solves(2 * n, 1, "two calls"))
    yield Table("solves", f"{title}: a whole run", whole, n, solves(n // 2, 20, "20 calls", "d"))
    rows = [
        Row(f"{letter.upper()}{routine.upper()} in auto, n={order}", "unmodified in turns", routine, letter, order)
        for letter, routine, least in (("d", "gemm", 8), ("d", "gesv", 16), ("z", "gesv", 16))
        for order in orders(least)
    ]
    yield Table("auto", f"{title}, in turns with direct calls; start-up counts", IN_TURNS, n, rows)
    cap = 16 * n * n  # a sixth of the operands
    rows = [
        Row(f"DGEMM n={n}, thunking", "host_arrays", "gemm", "d", n, 1),
        Row(f"DGEMM n={n}, unmodified", "unmodified gemm", "gemm", "d", n, 1),
        Row(f"DGEMM n={2 * n} under a cap of {cap / 2**20:g} MiB", f"unmodified {cap}", "gemm", "d", 2 * n, 1),
    ]
    yield Table("host arrays", "Large host arrays, per call", Method((LATER, FIRST), passes=3), n, rows)


def _short(n: int) -> Iterator[Table]:
    rows = [Row(f"s{routine}, small", "small_calls", routine, "s") for routine in ("axpy", "gemv", "ger")]
    method = Method((LATER,), passes=10, beside="a bare launch")
    yield Table("small calls", "Small calls from C with every argument new, per call", method, n, rows)
    method = Method((Measure.START, Measure.EMPTY_START), passes=1, warming=1, takes_all_cores=True)
    yield Table("start", "From a program's launch", method, n, [Row("One dgemm n=256", "small_calls", "one_product")])
    calls = 10**6 * min(n, FULL_SCALE) // FULL_SCALE
    rows = [Row(f"{calls} calls of every family", "profiled endurance", "every_family", calls=calls // 10)]
    yield Table("memory", "Ever new shapes", Method((LATER,), passes=10, watches_memory=True), n, rows)


def tables(n: int, largest_buffer: int) -> list[Table]:
    on_device = *_programs(n), *_fortran(min(n, FORTRAN_ORDER)), *_large(n, largest_buffer), *_spectral(n)
    return [*on_device, *_host_arrays(n), *_short(n)]


def quick(method: Method) -> Method:
    """Without the measures of whole processes and of empty caches."""
    slow = WHOLE, Measure.WARMED_WHOLE
    return method._replace(measures=tuple(m for m in method.measures if m not in slow and not m.has_empty_caches))
