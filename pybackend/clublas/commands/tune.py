"""`clublas tune`."""

import time
from argparse import Namespace

from clublas.api.start import load
from clublas.errors import SetupError
from clublas.precision import PRECISIONS


def main(arguments: Namespace) -> int:
    load()
    from clublas.bench import tuner
    from clublas.device import selection, tuning
    from clublas.streams.handle import legacy

    devices = selection.all_devices()
    chosen = devices[selection.choose(devices)]
    tuning.read_stored(chosen)  # a damaged file is reported now, and left as it is
    device = legacy.stream.device
    letters = [letter for letter in arguments.precisions if device.has_fp64 or not PRECISIONS[letter].is_double]
    n = 1024 if selection.is_cpu(chosen) else 8192 if device.has_fp64_mma else 4096
    deadline = time.monotonic() + arguments.seconds
    for index, letter in enumerate(letters):
        left = deadline - time.monotonic()
        if left <= 0 and index:
            print(f"{letter}gemm: not tuned, as the time is up")
            continue
        shape, rate, initial = tuner.search(PRECISIONS[letter], n, left / (len(letters) - index))
        if device.byte_mma:
            gain, shape["advantage"] = tuner.compare_ways(PRECISIONS[letter])
            print(f"{letter}gemm: the modular product is {gain:.2f} times as fast at n = {tuner.COMPARED_ORDER}")
        try:
            path = tuning.store(chosen, {letter: shape})
        except OSError as error:
            raise SetupError(f"cannot store the result ({error}); set CLUBLAS_HOME to a writable folder") from error
        print(f"{letter}gemm: {initial / 1e9:.1f} -> {rate / 1e9:.1f} GFLOP/s on {device.name}; stored in {path}")
    return 0
