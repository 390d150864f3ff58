"""Reads Debian's clblast_c.h, and makes from it a client that calls every routine. clublas's tables play no part."""

import itertools
import re
import subprocess
from pathlib import Path

import numpy as np

from clublas.resources import render
from support.libraries import DTYPES

HERE = Path(__file__).parent
HEADER = Path("/usr/include/clblast_c.h")
OUT_OF_SCOPE = re.compile(r"CLBlasti?H|im2col|col2im|convgemm|OverrideParameters")
CELLS, BATCH = 2048, 3
CHOICES = {
    "CLBlastLayout": (101, 102),
    "CLBlastTranspose": (111, 112, 113),
    "CLBlastTriangle": (121, 122),
    "CLBlastDiagonal": (131, 132),
    "CLBlastSide": (141, 142),
}
VALUES = {
    **{"m": 17, "n": 19, "k": 7, "kl": 3, "ku": 5, "batch_count": BATCH, "cos": 0.6, "sin": 0.8},
    **{"a_ld": 24, "b_ld": 21, "c_ld": 22, "x_inc": 2, "y_inc": 3, "z_inc": 1},
    **{"a_offset": 4, "b_offset": 5, "c_offset": 6, "x_offset": 7, "y_offset": 8},
    **{"a_stride": 500, "b_stride": 510, "c_stride": 520, "queue": "&place.queue", "event": "&event"},
}
OTHER_OFFSET = 3
SCALARS = {"alpha": [(0.7, -0.4), (-1.5, 0.2), (1, 0)], "beta": [(1.3, 0.5), (0, 0), (1, 0)]}


def prototypes(computed=True):
    """{name: [(type, parameter)]} of the functions that clublas computes, or of the others."""
    found = re.findall(r"PUBLIC_API (CLBlast\w+)\((.*?)\);", HEADER.read_text(), re.DOTALL)
    return {
        name: re.findall(r"(?:const )?(\w+)[ *]+(\w+)(?:,|$)", parameters)
        for name, parameters in found
        if computed != bool(OUT_OF_SCOPE.search(name))
    }


def _value(kind, name):
    if name.removesuffix("s") in SCALARS:
        texts = [f"{{{{{re}, {im}}}}}" if kind.endswith("2") else str(re) for re, im in SCALARS[name.removesuffix("s")]]
        return f"({kind}[]){{{', '.join(texts)}}}" + "[0]" * (name in SCALARS)
    if name.endswith("_offsets"):
        return "(size_t[]){1100, 2, 601}" if name[0] in "ax" else "(size_t[]){9, 1203, 600}"
    if name == "temp_buffer":
        return "NULL"
    return VALUES.get(name, OTHER_OFFSET if name.endswith("_offset") else name)


class Routine:
    def __init__(self, name, parameters):
        self.name = name
        stem = name.removeprefix("CLBlast").removeprefix("i")
        self.p = stem[1] if re.fullmatch("(Sc|Dz)(nrm2|asum|sum)", stem) else stem[0].lower()
        self.part, self.parts = 4 if self.p in "sc" else 8, 1 if self.p in "sd" else 2
        self.options = [(kind, parameter) for kind, parameter in parameters if kind in CHOICES]
        self.buffers = [parameter for kind, parameter in parameters if kind == "cl_mem" and parameter != "temp_buffer"]
        self.arguments = ", ".join(str(_value(*parameter)) for parameter in parameters)

    def calls(self, program):
        """Runs the client: {options: (status, {buffer: content})}."""
        output = subprocess.run([program, self.name], stdout=subprocess.PIPE, check=True, timeout=1800).stdout
        records = np.frombuffer(
            bytearray(output), [("status", "i4"), ("buffers", DTYPES[self.p], (len(self.buffers), CELLS))]
        )
        options = itertools.product(*(CHOICES[kind] for kind, _ in self.options))
        return {
            chosen: (record["status"], dict(zip(self.buffers, record["buffers"], strict=True)))
            for chosen, record in zip(options, records, strict=True)
        }


def routines():
    return [
        Routine(name, parameters) for name, parameters in prototypes().items() if ("cl_event", "event") in parameters
    ]


def client_source():
    facts = {"routines": routines(), "cells": CELLS, "choices": CHOICES, "values": VALUES}
    return render("fortran_iface", str(HERE / "every_routine.c.fypp"), **facts)
