"""What NVIDIA's libraries printed for the programs here, and what we should print instead where we mean to differ.

Each NAME.txt is the standard output of NAME.c on an H100 or H200, with runtime 13.0, cuBLAS 13.1 and cuSOLVER 12.0:

    gcc NAME.c -I$CUDA_HOME/include -L$CUDA_HOME/lib64 -lcusolver -lcublas -lcudart && ./a.out > NAME.txt
"""

import re
import tomllib
from pathlib import Path

FOLDER = Path(__file__).parent
DIFFERENCES = tomllib.loads((FOLDER / "differences.toml").read_text())["difference"]


def outcomes(text):
    """By "subject | case". A case that comes again is numbered."""
    found = {}
    for line in text.splitlines():
        label, _, outcome = line.rpartition(" | ")
        key, count = label, 1
        while key in found:
            count += 1
            key = f"{label} #{count}"
        found[key] = outcome
    return found


def nvidias(name):
    return outcomes((FOLDER / f"{name}.txt").read_text())


def differences(label, outcome):
    subject, _, case = label.partition(" | ")
    parts = {"subject": subject, "case": case, "nvidia": outcome}
    return [rule for rule in DIFFERENCES if all(re.fullmatch(rule.get(key, ".*"), parts[key]) for key in parts)]


def mismatches(theirs, ours, labels):
    found = []
    for label in labels:
        wanted, got = theirs[label], ours.get(label, "absent")
        for rule in differences(label, wanted)[:1]:
            wanted = theirs[f"{label.partition(' | ')[0]} | {rule['like']}"] if "like" in rule else wanted
            wanted = rule.get("ours", wanted)
            if "unspecified" in rule:
                wanted, got = (re.sub(rf" ({rule['unspecified']})=\S+", "", text) for text in (wanted, got))
        if got != wanted:
            found.append(f"{label}: {got}, not {wanted}")
    return found
