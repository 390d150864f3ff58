"""`clublas flags`."""

import os
import sys
from argparse import Namespace

from clublas.build import libraries
from clublas.build.variants import Variant


def main(arguments: Namespace) -> int:
    variant = Variant(arguments.mode, arguments.abi, arguments.integer_bytes, arguments.pointer_bytes)
    is_for_nvcc = arguments.compiler == "nvcc" if arguments.compiler else variant.mode == "cuda"
    sys.stdout.buffer.write(os.fsencode(" ".join(libraries.flags(variant, is_for_nvcc))) + b"\n")
    return 0
