"""The embedded R session. Calls use rpy2's low-level interface, which has no converters."""

import threading
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

_SCRIPTS = ("parts.R", "models.R")


def interface() -> Any:
    """rpy2's ``rinterface``, with R running. Every call to R starts here."""
    if threading.current_thread() is not threading.main_thread():
        raise RuntimeError("R can be called only from the main thread")
    try:
        from rpy2 import rinterface

        rinterface.initr()
    except Exception as error:  # without R, or with the wrong R, rpy2 fails in many ways
        raise ImportError("This needs R and rpy2: install R, then pip install rpy2") from error
    return rinterface


@cache
def _functions() -> Any:
    base = interface().baseenv
    functions = base["new.env"](parent=base)
    for script in _SCRIPTS:
        base["sys.source"](str(Path(__file__).with_name(script)), functions)
    return functions


def require_package(name: str) -> None:
    if not interface().baseenv["requireNamespace"](name, quietly=True)[0]:
        raise ImportError(f'This needs the R package {name}: in R, install.packages("{name}")')


def _to_sexp(value: Any) -> Any:
    r = interface()
    if isinstance(value, dict):
        items = _to_sexp(tuple(value.values()))
        return r.baseenv["names<-"](items, r.StrSexpVector(list(value)))
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return r.StrSexpVector(value)
    if isinstance(value, list | tuple):
        return r.baseenv["list"](*map(_to_sexp, value))
    if isinstance(value, np.ndarray):
        return r.FloatSexpVector.from_memoryview(np.array(value, dtype=float).data)
    return value.item() if isinstance(value, np.generic) else value


def call(function: str, *arguments: Any) -> Any:
    """Calls a function of the R scripts beside this file. Arguments go as values, never as code."""
    values = _to_sexp(arguments)
    return interface().baseenv["do.call"](_functions()[function], values, quote=True)


def to_python(value: Any) -> Any:
    """Lists as dicts or lists, text as lists, and numbers as arrays."""
    r = interface()
    if value.typeof == r.RTYPES.VECSXP:
        items, names = [to_python(item) for item in value], r.baseenv["names"](value)
        return items if names is r.NULL else dict(zip(names, items, strict=True))
    if value.typeof == r.RTYPES.STRSXP:
        return list(value)
    numbers = r.baseenv["as.double"](value)
    return np.array(numbers.memoryview()) if len(numbers) else np.zeros(0)


def wrapped(value: Any) -> Any:
    """The ``rpy2.robjects`` form of a value, whatever converter the user has switched on."""
    from rpy2.robjects import default_converter

    with default_converter.context():
        return default_converter.rpy2py(value)
