"""The build of the C++ core that suits this processor."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

_use_avx2 = (
    import_module("mdplm._cpu").has_avx2
    and os.environ.get("MDPLM_PORTABLE") != "1"
    and find_spec("mdplm._core_avx2") is not None
)
INSTRUCTION_SET = "avx2" if _use_avx2 else "portable"
if TYPE_CHECKING:
    import mdplm._core as core
else:
    core = import_module(f"mdplm._core_{INSTRUCTION_SET}")

__all__ = ["INSTRUCTION_SET", "core"]
