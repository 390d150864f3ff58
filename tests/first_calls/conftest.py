from pathlib import Path

import pytest

from support.programs import build, flags


@pytest.fixture(scope="session")
def first_calls(tmp_path_factory):
    source = Path(__file__).with_name("first_calls.c")
    return build(source, tmp_path_factory.mktemp("first_calls"), *flags("--mode", "device"), "-pthread", "-ldl")


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """An empty cache for this process, with its spare folder under `tmp_path` too."""
    from clublas.device import cache, folders

    monkeypatch.setattr(cache, "usual_folder", lambda: tmp_path / "usual")
    monkeypatch.setattr(folders, "spare", lambda: tmp_path / "spare")
    return tmp_path / "usual"
