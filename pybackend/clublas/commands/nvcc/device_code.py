"""Takes the device's code out of a preprocessed .cu file, and leaves every line where it was."""

import re
from collections.abc import Iterator

from clublas.errors import SetupError

SPACES = ("__global__", "__device__", "__host__", "__constant__", "__managed__", "__shared__")
TOKEN = re.compile(
    rf"""(?P<text>^\#.*|R"(?P<fence>[^(\s"]*)\((?s:.*?)\)(?P=fence)"|"(?:\\.|[^"\\\n])*"
        |\b\d\w*(?:'\w+)+|'(?:\\.|[^'\\\n])+'|\boperator\s*<<)
    |(?P<launch><<\s*<)|(?P<mark>\b(?:{"|".join(SPACES)}|__noinline__(?!\s*[,)\]]))\b)|[(){{}};]""",
    re.MULTILINE | re.VERBOSE,
)
LINE_MARKER = re.compile(r'^# (\d+) "(.*)"[ \d]*$', re.MULTILINE)
BEFORE_A_BODY = re.compile(r"(?:[)}&]|\b(?:const|noexcept|override|final|mutable)|\)[^()]*->[^=]*)\s*\Z")
HOST_NEEDS_BODY = re.compile(r"\b(?:__host__|constexpr)\b|\bauto\b[^(=]*\((?!.*->)", re.DOTALL)


class Launch(SetupError):
    """Its message begins with the place, as a compiler's does."""


def _place(text: str, at: int) -> str:
    *_, marker = LINE_MARKER.finditer(text, 0, at)
    file, line = re.sub(r"\\(.)", r"\1", marker[2]), int(marker[1]) + text.count("\n", marker.end() + 1, at)
    return f"{file}:{line}"


def _tokens(text: str) -> Iterator[re.Match[str]]:
    return (token for token in TOKEN.finditer(text) if not token["text"])


def _skip_braces(tokens: Iterator[re.Match[str]]) -> int | None:
    """Returns where the brace that is open closes."""
    depth = 1
    for token in tokens:
        if not (depth := depth + (token[0] == "{") - (token[0] == "}")):
            return token.start()
    return None


def _edits(text: str) -> Iterator[tuple[int, int, str]]:
    """Spans, in order, and what takes the place of each."""
    tokens, start = _tokens(text), 0
    depth: int | None = None  # of parentheses, since the mark of a declaration for the device
    for token in tokens:
        if token["launch"]:
            raise Launch(
                f"{_place(text, token.start())}: error: clublas cannot run a CUDA kernel; "
                "replace this launch with a library call or host code"
            )
        if token["mark"]:
            yield token.start(), token.end(), " " * len(token[0])
            if depth is None and token[0] in ("__global__", "__device__"):
                depth = 0
        elif token[0] in "()":
            depth = None if depth is None else depth + (1 if token[0] == "(" else -1)
        elif depth is not None and depth > 0:  # a default argument
            continue
        elif token[0] == "{" and depth == 0:
            head = LINE_MARKER.sub("", text[start : token.start()])
            if not BEFORE_A_BODY.search(head):  # an initialiser
                _skip_braces(tokens)
                continue
            if not HOST_NEEDS_BODY.search(head) and (end := _skip_braces(tokens)):
                lines = re.sub(r"(?m)^(?!# \d).*", "", ";" + text[token.end() : end])
                yield token.end(), end, f"__builtin_trap();{lines}"
            start, depth = token.end(), None
        else:
            start, depth = token.end(), None


def for_the_host(text: str) -> str:
    """A kernel keeps its declaration and loses its body, which may use anything that only a device has."""
    pieces: list[str] = []
    done = 0
    for start, end, replacement in _edits(text):
        pieces += text[done:start], replacement
        done = end
    return "".join([*pieces, text[done:]])
