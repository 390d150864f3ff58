import pytest

from clublas.build import tree
from clublas.settings import home


@pytest.fixture(scope="session")
def cuda_home():
    """The tree that `clublas run --cuda` uses, which `clublas install` also writes."""
    tree.build(home())
    return home() / "cuda"
