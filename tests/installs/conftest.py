import sys

import pytest

from support.programs import ROOT, succeed


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """Built in an environment that is then deleted."""
    folder = tmp_path_factory.mktemp("wheel")
    succeed(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT, timeout=1200)
    (made,) = folder.iterdir()
    return made
