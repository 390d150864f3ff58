"""Rotations for clBLAS and CLBlast, whose numbers are in buffers. The host could read those only by waiting."""

from functools import partial

from clublas.launchers.rotations import apply_modified, make

rotg = partial(make, "rotg")
complex_rotg = partial(make, "complex_rotg")
rotmg = partial(make, "rotmg")
rotm = apply_modified
