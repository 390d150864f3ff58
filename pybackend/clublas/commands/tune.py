"""`clublas tune`."""

import time
from argparse import Namespace

from clublas.calls.start import load
from clublas.errors import SetupError
from clublas.precision import PRECISIONS


def main(arguments: Namespace) -> int:
    load()
    from clublas.bench import tuner
    from clublas.runtime import selection, session, tuning

    devices = selection.all_devices()
    device = devices[selection.choose(devices)]
    tuning.read_stored(device)  # a damaged file is reported now, and left as it is
    programs = session.current().lane.programs
    letters = [letter for letter in arguments.precisions if programs.has_fp64 or not PRECISIONS[letter].is_double]
    n = 1024 if selection.is_cpu(device) else 8192 if tuning.is_sm_90(device) else 4096
    deadline = time.monotonic() + arguments.seconds
    for index, letter in enumerate(letters):
        left = deadline - time.monotonic()
        if left <= 0 and index:
            print(f"{letter}gemm: not tuned, as the time is up")
            continue
        shape, rate, initial = tuner.search(PRECISIONS[letter], n, left / (len(letters) - index))
        try:
            path = tuning.store(device, {letter: shape})
        except OSError as error:
            raise SetupError(f"cannot store the result ({error}); set CLUBLAS_HOME to a writable folder") from error
        print(f"{letter}gemm: {initial / 1e9:.1f} -> {rate / 1e9:.1f} GFLOP/s on {programs.name}; stored in {path}")
    return 0
