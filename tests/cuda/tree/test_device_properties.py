"""Properties against OpenCL's own answers, and pointers' attributes against NVIDIA's."""

from pathlib import Path

from support.libraries import device
from support.programs import build, flags, messages, succeed


def test_properties_and_attributes(tmp_path):
    program = build(Path(__file__).with_name("properties.c"), tmp_path, *flags("--mode", "cuda"))
    done = succeed(program, env={"CLUBLAS_MEMORY_LIMIT": "64M"})
    name, fields, attributes, *pointers, statuses = done.stdout.splitlines()
    expected = f"{device().max_compute_units} {device().max_clock_frequency}000 {device().max_work_item_sizes[2]} 0"
    assert (name, fields, attributes) == (device().name.strip(), f"{2**26} {expected}", expected)
    assert pointers == ["2 0 1 0", "1 0 1 1", "1 0 1 1", "3 0 1 1", "0 -2 0 1", "0 -2 0 1"]
    assert (statuses, len(messages(done))) == ("101 101 1 1", 4)
