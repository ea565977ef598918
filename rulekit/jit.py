"""Hot loops are plain functions, which numba compiles once the work so far would repay it.

Small jobs run the same source in the interpreter and never import numba.
"""

import hashlib
import inspect
import threading
from collections.abc import Callable
from functools import cache, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# Microseconds of interpreted work that cost about as much as loading, or as compiling, the kernels.
_LOADING_COST, _COMPILING_COST = 200_000, 1_500_000

_helpers: list[Callable[..., Any]] = []
_registered: set[Callable[..., Any]] = set()
_lock = threading.Lock()
_work = 0.0
compiling = False


def anticipate(microseconds: float) -> None:
    """Declare work that is about to run, by what it would cost in the interpreter."""
    global _work, compiling
    _work += microseconds
    if not compiling and _work > _LOADING_COST:
        compiling = _work > _COMPILING_COST or _compiled_before()


def always_compile() -> None:
    """For learners, whose bytes must not depend on what the process did before."""
    global compiling
    compiling = True


def helper(function: Function) -> Function:
    """Mark a function that kernels call. It stays an ordinary function for everyone else."""
    _helpers.append(function)
    return function


def kernel(function: Function) -> Function:
    """Mark a loop over arrays. It allocates nothing, so numba need not count references."""
    compiled = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if not compiling:
            return function(*arguments)
        if compiled is None:
            compiled = _compile(function)
        return compiled(*arguments)

    return cast(Function, update_wrapper(call, function))


@cache
def _cache_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("rulekit")


@cache
def _compiled_before() -> bool:
    return _cache_folder().is_dir()


def _compile(function: Callable[..., Any]) -> Callable[..., Any]:
    import numba
    from numba.extending import register_jitable

    options: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
    with _lock:
        for plain in set(_helpers) - _registered:
            register_jitable(forceinline=True, **options)(plain)
            _registered.add(plain)
        # numba's own cache key misses edits to helpers in other files.
        files = {inspect.getfile(value) for value in function.__globals__.values() if any(value is h for h in _helpers)}
        digest = hashlib.sha256(b"".join(Path(file).read_bytes() for file in sorted(files))).hexdigest()
        config: Any = numba.config
        users_folder, config.CACHE_DIR = config.CACHE_DIR, str(_cache_folder() / digest[:12])
        try:
            return numba.njit(function, nogil=True, cache=True, **options)
        except RuntimeError:  # nowhere is writable
            return numba.njit(function, nogil=True, **options)
        finally:
            config.CACHE_DIR = users_folder
