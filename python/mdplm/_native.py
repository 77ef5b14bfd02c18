"""The build of the C++ core that suits this processor."""

import os
from importlib import import_module
from typing import Any

_use_avx2 = import_module("mdplm._cpu").has_avx2 and os.environ.get("MDPLM_PORTABLE") != "1"
INSTRUCTION_SET = "avx2" if _use_avx2 else "portable"
core: Any = import_module(f"mdplm._core_{INSTRUCTION_SET}")
