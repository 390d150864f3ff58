"""Keeps a checkout's objects and generated headers, so that only stale ones are made again."""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from clublas import unit
from clublas.build import layout, sources, toolchain
from clublas.build.sources import Source
from clublas.build.variants import Variant


class Workshop:
    """The caller's thread renders templates, while the compiler runs on every core."""

    def __init__(self, folder: Path, threads: ThreadPoolExecutor) -> None:
        self._folder, self._threads = folder, threads
        self._objects: dict[Source, Future[Path]] = {}
        self._uses: list[tuple[Callable[[list[Path]], None], list[Future[Path]]]] = []
        self._digest = cache(unit.digest)

    def _place(self, name: str, inputs: tuple[Path, ...], *words: str) -> Path:
        """Each thing has a folder, which holds only its latest version."""
        place = self._folder / name / unit.digest((), self._digest(inputs), *words)
        if not place.exists():
            shutil.rmtree(place.parent, ignore_errors=True)
        return place

    def headers(self, variant: Variant) -> Path:
        """A folder with the public ones in public/, and the library's own in private/."""
        place = self._place(variant.name, sources.templates(variant.mode))
        if not place.exists():
            with layout.replacing(place) as made:
                for kind, files in ("public", sources.public_headers), ("private", sources.private_headers):
                    (made / kind).mkdir(parents=True)
                    for name, text in files(variant).items():
                        (made / kind / name).write_text(text, encoding="utf-8")
        return place

    def _object(self, source: Source) -> Future[Path]:
        place = self._place(source.name, source.inputs, *toolchain.compiler(), *source.options)
        if place.exists():
            return self._threads.submit(lambda: place)
        text, options = source.text(), [*toolchain.COMPILING, *source.options, f"-I{sources.IFACE}"]
        if source.variant:
            options += (f"-I{self.headers(source.variant) / kind}" for kind in ("public", "private"))

        def compile_it() -> Path:
            with layout.replacing(place) as made:
                file = made.with_name(f"{source.name}.c")
                file.write_text(text, encoding="utf-8")
                toolchain.compile_c("-c", *options, file, "-o", made)
            return place

        return self._threads.submit(compile_it)

    def with_objects(self, wanted: Iterable[Source], use: Callable[[list[Path]], None]) -> None:
        """Starts to compile the sources. `finish` calls `use` on some thread."""
        objects = []
        for source in wanted:
            if source not in self._objects:
                self._objects[source] = self._object(source)
            objects.append(self._objects[source])
        self._uses.append((use, objects))

    def finish(self) -> None:
        for job in [self._threads.submit(use, [each.result() for each in objects]) for use, objects in self._uses]:
            job.result()


@contextmanager
def opened() -> Iterator[Workshop]:
    """For one process at a time."""
    folder = unit.workshop() / "objects"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        threads = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
        try:
            yield Workshop(folder, threads)
        finally:
            threads.shutdown(cancel_futures=True)
