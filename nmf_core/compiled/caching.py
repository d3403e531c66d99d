"""numba's options, and its cache on disk: what makes an entry stale, and what happens if none can be written."""

import hashlib
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, config
from numba.core.compiler_lock import global_compiler_lock

IS_PLAIN = bool(getattr(config, "DISABLE_JIT", False))

# No "nnan" or "ninf": guards against NaN must survive, and infinity marks an open interval.
OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "_nrt": False,
    "no_cfunc_wrapper": True,
}

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from nmf_core\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_FAILURES = OSError, EOFError, pickle.UnpicklingError
_DISPATCHERS: dict[Callable[..., Any], Any] = {}


@cache
def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8") if path.is_file() else ""


def sources(path: Path) -> list[Path]:
    """This file, and every file of compiled code, of layouts or of named places that its imports reach."""
    found = [path]
    for own in found:  # it grows on the way
        for module, names in _IMPORT.findall(_text(own)):
            folder = _PACKAGE.joinpath(*module.split("."))
            submodules = (folder / f"{name}.py" for name in re.findall(r"\w+", names))
            for other in (folder.with_suffix(".py"), folder / "__init__.py", *submodules):
                if other not in found and re.search(r"nmf_core.compiled|numba|NamedTuple|= range\(", _text(other)):
                    found.append(other)
    return found


class _Cache(caching.FunctionCache):
    """A full disk or a damaged file costs a compilation, and nothing more."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(*_FAILURES):
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(*_FAILURES):
            super().save_overload(signature, compiled)


def dispatcher(function: Callable[..., Any], is_for_python: bool) -> Any:
    """The function as numba compiles it, for each set of types that it meets.

    numba notices edits to a function's own file only. A digest of its :func:`sources` in the name keeps it from being
    loaded with a stale copy of what it calls.
    """
    if function not in _DISPATCHERS:
        with global_compiler_lock:
            if function not in _DISPATCHERS:
                texts = map(_text, sources(Path(function.__code__.co_filename)))
                function.__qualname__ += "_" + hashlib.sha256("".join(texts).encode()).hexdigest()[:10]
                options: dict[str, Any] = OPTIONS | {"nogil": True, "no_cpython_wrapper": not is_for_python}
                compiled: Any = numba.njit(**options)(function)
                with suppress(RuntimeError):  # neither the package nor the home folder is writable
                    compiled._cache = _Cache(function)
                _DISPATCHERS[function] = compiled
    return _DISPATCHERS[function]
