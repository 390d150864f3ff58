"""Libraries that clublas 0.1 copied to a prefix or a home import this name. They are told which command renews them."""

import re
import shlex
from pathlib import Path

_root = Path(re.findall(r"(/.*)/lib/libclublas_bridge\.so", Path("/proc/self/maps").read_text(errors="replace"))[0])
_word = shlex.quote(str(_root))
_command = f"clublas install --prefix {_word}" if (_root / "cuda").exists() else f"CLUBLAS_HOME={_word} clublas flags"
raise ImportError(f"these libraries are from clublas 0.1; all that they need is `{_command}`")
