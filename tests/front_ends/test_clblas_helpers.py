"""clBLAS's functions that create, move and fill matrices, against NumPy's slices. No other byte may change."""

import ctypes

import numpy as np
import pyopencl as cl
import pytest
from built import folder

from support.libraries import device

ROW_MAJOR, COLUMN_MAJOR = 0, 1
INVALID_VALUE, INVALID_CONTEXT, INVALID_QUEUE, INVALID_BUFFER, INVALID_WAIT_LIST, OVERLAP = -30, -34, -36, -38, -57, -8
both_orders = pytest.mark.parametrize("order", [ROW_MAJOR, COLUMN_MAJOR])


@pytest.fixture(scope="module")
def queue():
    context = cl.Context([device()])  # on Intel's runtime a queue does not keep its context alive
    yield cl.CommandQueue(context)


def clblas(name, *arguments):
    """Every argument passes as a word: an array as its address, an OpenCL object as its handle."""
    function = ctypes.CDLL(folder("clblas", "-L") / "libclBLAS.so.2")[f"clblas{name}"]
    function.restype = ctypes.c_size_t if name.startswith("Create") else ctypes.c_int
    words = [a.ctypes.data if isinstance(a, np.ndarray) else getattr(a, "int_ptr", a) for a in arguments]
    return function(*(ctypes.c_size_t(int(word)) for word in words))


def read(queue, buffer):
    content = np.empty(buffer.size, np.uint8)
    cl.enqueue_copy(queue, content, buffer)
    return content


class Matrix:
    """Random bytes that end with the matrix's last element, on the host and in a buffer."""

    def __init__(self, queue, random, order, size, shape, block):
        self.offset, padding = random.integers(3, size=2)
        self.corner = random.integers(3, size=2) * (shape == "SubMatrix")
        self.extent = self.corner + block + random.integers(2, size=2) * (shape == "SubMatrix")
        inner, outer = self.extent if order == COLUMN_MAJOR else self.extent[::-1]
        ld = inner + padding
        self.bytes = random.integers(256, size=(self.offset + (outer - 1) * ld + inner) * size, dtype=np.uint8)
        self.buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=self.bytes)
        self.expected = self.bytes.copy()
        strides = (size, ld * size, 1) if order == COLUMN_MAJOR else (ld * size, size, 1)
        whole = np.ndarray((*self.extent, size), np.uint8, self.expected, self.offset * size, strides)
        self.block = whole[self.corner[0] :, self.corner[1] :][: block[0], : block[1]]
        self.place = [self.offset, ld, *self.extent, *self.corner][: {"Vector": 1, "Matrix": 2, "SubMatrix": 6}[shape]]


@pytest.mark.parametrize("suffix", ["", "Async"])
@pytest.mark.parametrize("shape", ["Vector", "Matrix", "SubMatrix"])
@pytest.mark.parametrize("verb", ["Write", "Read", "Copy", "Fill"])
def test_moves_exactly_the_block(queue, verb, shape, suffix):
    random = np.random.default_rng(1)
    for _ in range(25):
        size = random.choice([1, 2, 4, 8, 16] if verb == "Fill" else [1, 3, 8, 16])
        order, block = random.integers(2), random.integers(1, 8, size=2)
        if shape == "Vector":
            order, block[1] = COLUMN_MAJOR, 1
        a, b = (Matrix(queue, random, order, size, shape, block) for _ in "ab")
        target = b.bytes if verb == "Read" else b.buffer, *b.place
        if verb == "Fill":
            pattern = b.block[...] = a.block[0, 0].copy()
            start = [block[0], size] if shape == "Vector" else [order, size]
            arguments = *start, *target, *(() if shape == "Vector" else block), pattern
        else:
            b.block[...] = a.block
            start = {"Vector": [block[0], size], "Matrix": [order, *block, size], "SubMatrix": [order, size]}[shape]
            source = a.bytes if verb == "Write" else a.buffer, *a.place
            arguments = *start, *source, *target, *(block if shape == "SubMatrix" else ())
        event = np.zeros(1, np.uint64)
        assert clblas(verb + shape + suffix, *arguments, queue, 0, 0, *[event] * bool(suffix)) == 0
        if suffix:
            cl.Event.from_int_ptr(int(event[0]), retain=False).wait()
        assert np.array_equal(b.bytes if verb == "Read" else read(queue, b.buffer), b.expected)


@pytest.mark.parametrize(("rows", "columns"), [(1 << 16, 37), (1 << 21, 2)])
def test_fills_a_block_larger_than_its_scratch(queue, rows, columns):
    matrix = Matrix(queue, np.random.default_rng(1), COLUMN_MAJOR, 8, "SubMatrix", np.array([rows, columns]))
    assert matrix.place[1] > rows
    pattern = matrix.block[...] = np.arange(8, dtype=np.uint8)
    assert (
        clblas("FillSubMatrix", COLUMN_MAJOR, 8, matrix.buffer, *matrix.place, rows, columns, pattern, queue, 0, 0) == 0
    )
    assert np.array_equal(read(queue, matrix.buffer), matrix.expected)


@pytest.mark.parametrize(("row", "column"), [(4, 1), (1, 4), (5, 5), (4, 0)])
def test_copies_between_blocks_of_one_matrix(queue, row, column):
    matrix = np.arange(64.0).reshape(8, 8)
    buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=matrix)
    whole = buffer, 0, 8, 8, 8
    assert clblas("CopySubMatrix", ROW_MAJOR, 8, *whole, 1, 1, *whole, row, column, 3, 3, queue, 0, 0) == 0
    matrix[row : row + 3, column : column + 3] = matrix[1:4, 1:4]
    assert np.array_equal(read(queue, buffer).view(float), matrix.ravel())


@both_orders
def test_creates_matrices(queue, order):
    ld, size, status = np.zeros(1, np.uint64), np.zeros(1, np.uint64), np.ones(1, np.int32)
    inner, outer = (3, 5) if order == COLUMN_MAJOR else (5, 3)

    def created(name, *arguments):
        size[0], status[0] = 0, 1
        handle = clblas(name, queue.context, order, 3, 5, 8, *arguments, status)
        buffer = cl.Buffer.from_int_ptr(handle, retain=False)
        assert (status[0], buffer.get_info(cl.mem_info.SIZE)) == (0, 8 * (inner + 2) * outer)
        return buffer

    assert clblas("MatrixSizeInfo", order, 3, 5, 4, 1, ld, size) == 0
    assert (ld[0], size[0]) == (inner + 1, 4 * (inner + 1) * outer)
    assert clblas("MatrixSizeInfo", order, 3, 5, 4, 1, 0, 0) == 0
    made = created("CreateMatrix", 2, ld, size)
    assert (made.size, made.reference_count, ld[0]) == (size[0], 1, inner + 2)
    assert created("CreateMatrixWithLd", inner + 2, size).size == size[0]
    host = np.arange(100.0)
    stored = read(queue, created("CreateMatrixFromHost", inner + 2, host, 4, 9, queue, 0, 0)).view(float)
    assert np.array_equal(stored.reshape(outer, -1)[:, :inner], host[4 : 4 + 9 * outer].reshape(outer, 9)[:, :inner])

    assert (clblas("CreateMatrixWithLd", queue.context, order, 3, 5, 8, inner - 1, 0, status), status[0]) == (0, -30)
    assert (clblas("CreateMatrix", 0, order, 3, 5, 8, 0, 0, 0, status), status[0]) == (0, INVALID_CONTEXT)
    assert clblas("CreateMatrix", queue.context, order, 1 << 40, 1 << 40, 8, 0, 0, 0, 0) == 0
    assert clblas("MatrixSizeInfo", order, 3, 5, 0, 0, ld, size) == INVALID_VALUE


def test_refused_calls_give_statuses_and_write_nothing(queue, capfd):
    host, event = np.ones(128, np.uint8), np.zeros(1, np.uint64)
    buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(128, np.uint8))
    for status, name, *arguments in [
        (INVALID_VALUE, "WriteVector", 16, 8, host, 0, buffer, 1),
        (INVALID_VALUE, "WriteVector", 1, 8, host, 0, buffer, 1 << 61),
        (INVALID_VALUE, "WriteVector", 1, 0, host, 0, buffer, 0),
        (INVALID_VALUE, "WriteVector", 1, 8, 0, 0, buffer, 0),
        (INVALID_BUFFER, "ReadVector", 1, 8, 0, 0, host, 0),
        (INVALID_VALUE, "ReadMatrix", 2, 2, 2, 8, buffer, 0, 2, host, 0, 2),
        (INVALID_VALUE, "ReadMatrix", ROW_MAJOR, 2, 3, 8, buffer, 0, 2, host, 0, 3),
        (INVALID_VALUE, "WriteSubMatrix", COLUMN_MAJOR, 8, host, 0, 4, 4, 4, 0, 0, buffer, 0, 4, 4, 2, 0, 1, 2, 2),
        (INVALID_VALUE, "FillSubMatrix", COLUMN_MAJOR, 8, buffer, 0, 4, 4, 4, -1, 0, 1, 1, host),
        (INVALID_VALUE, "FillMatrix", COLUMN_MAJOR, 8, buffer, 0, 5, 4, 4, host),
        (INVALID_VALUE, "FillVector", 4, 3, buffer, 0, host),
        (OVERLAP, "CopyVector", 4, 8, buffer, 0, buffer, 1),
    ]:
        assert clblas(f"{name}Async", *arguments, queue, 0, 0, event) == status, (name, arguments)
    assert clblas("FillVector", 4, 8, buffer, 0, host, 0, 0, 0) == INVALID_QUEUE
    assert clblas("FillVector", 4, 8, buffer, 0, host, queue, 1, 0) == INVALID_WAIT_LIST
    assert buffer.reference_count == 1
    assert not read(queue, buffer).any() and host.all() and not event.any()
    assert capfd.readouterr().err == ""
