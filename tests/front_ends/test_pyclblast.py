"""PyPI's pyclblast, which was built against CLBlast itself, on our library."""

import sys
from pathlib import Path

import pytest
from built import folder

from support.programs import succeed


@pytest.mark.long
def test_pyclblast_imports_and_computes():
    client = Path(__file__).with_name("pyclblast_client.py")
    assert succeed(sys.executable, client, env={"LD_LIBRARY_PATH": folder("clblast", "-L")}).stdout == "True\n"
