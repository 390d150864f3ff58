"""Parses the command line. Each command's module is imported only when it runs, so `flags` needs no OpenCL."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from clublas.build.variants import MODES, manglings
from clublas.errors import Failure


def _word(text: str) -> str:
    return text.strip().lower()


def _letters(text: str) -> str:
    letters = "".join(dict.fromkeys(text.lower().replace(",", "").replace(" ", "")))
    if not letters or set(letters) - set("sdcz"):
        raise argparse.ArgumentTypeError(f"{text!r} is not made of the letters s, d, c and z")
    return letters


def _seconds(text: str) -> float:
    if not 0 < float(text) <= 86400:
        raise argparse.ArgumentTypeError(f"{text!r} is not above 0 and at most 86400")
    return float(text)


def _order(text: str) -> int:
    if not 64 <= int(text) <= 32768:
        raise argparse.ArgumentTypeError(f"{text!r} is not from 64 to 32768")
    return int(text)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="clublas", description="BLAS on any OpenCL device.", allow_abbrev=False)
    commands = top.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    flags = command("flags", "print the include and link flags")
    flags.add_argument("--mode", type=_word, choices=MODES, default="device", help="the interface (default: device)")
    flags.add_argument(
        "--compiler", type=_word, choices=("flang", "nvcc"), help="for flang in cuda mode, or nvcc in another"
    )
    flags.add_argument(
        "--abi", type=_word, choices=list(manglings()["abi"]), default="gfortran", help="how functions return results"
    )
    flags.add_argument(
        "--integer-bytes",
        type=int,
        choices=(4, 8),
        default=4,
        help="the width of the integers that the program passes, whatever its default INTEGER is (default: 4)",
    )
    flags.add_argument(
        "--pointer-bytes", type=int, choices=(8, 4), default=8, help="4 for pointers in default INTEGERs"
    )

    run = command("run", "run a linked program with its BLAS calls routed through clublas")
    run.add_argument("--cuda", action="store_true", help="stand in for NVIDIA's cudart, cuBLAS and cuSOLVER instead")
    run.add_argument("program", nargs=argparse.REMAINDER, metavar="-- PROGRAM ...")

    install = command("install", "link libraries, headers, build-system files and a cuda tree into a folder")
    install.add_argument("--prefix", type=Path, required=True, metavar="DIR")

    command("doctor", "list the devices, run a self-check, and name the remedy for what is missing")

    warm = command("warm", "compile this device's common kernels now, on all cores")

    bench = command("bench", "measure beside whichever of cuBLAS, CLBlast and the host BLAS is installed")
    bench.add_argument(
        "--only", type=_word, nargs="+", metavar="WORD", help="just these parts, and rows whose name has one"
    )
    peers = ("cublas", "clblast", "host")
    bench.add_argument("--peers", type=_word, nargs="*", choices=peers, default=peers, help="default: all installed")
    bench.add_argument(
        "--size",
        type=_order,
        metavar="N",
        help="the matrix order (default: 8192 on a GPU, else 2048); the programs shrink below 8192",
    )
    bench.add_argument("--json", type=Path, metavar="FILE", help="write the results here too")
    bench.add_argument("--plots", type=Path, metavar="DIR", help="measure rate against size, and draw it here")
    bench.add_argument("--quick", action="store_true", help="leave out whole processes and empty caches")
    for option, meaning in (
        ("--accuracy", "only measure GEMM's error against exact arithmetic, and draw it here"),
        ("--compile-fortran", "only compile the Fortran programs to objects here"),
        ("--fortran-objects", "link the Fortran programs from these objects, where there is no Fortran compiler"),
    ):
        bench.add_argument(option, type=Path, metavar="DIR", help=meaning)

    tune = command("tune", "search for this device's best GEMM parameters, and store them")
    tune.add_argument("--seconds", type=_seconds, default=300, help="the time limit (default: 300)")

    for each in (warm, bench, tune):
        each.add_argument("--precisions", type=_letters, default="sdcz", metavar="LETTERS", help="default: sdcz")
    return top


def main() -> int:
    arguments = parser().parse_args()
    try:
        return int(import_module(f"clublas.commands.{arguments.command}").main(arguments))
    except Failure as failure:
        print(f"clublas: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
