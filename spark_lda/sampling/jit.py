"""Compile kernels, and cache them where any worker can.

Numba's own ``cache=True`` writes beside the source, which fails in a zip or a read-only folder,
and it misses edits to callees in other files. This cache lives in the user's cache folder, under a
digest of every kernel source, the compiler and the processor.
"""

import functools
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
import platformdirs
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., Any])


def _digest() -> str:
    compiler = (
        sys.version,
        numba.__version__,
        numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name(),
        numba.config.CPU_FEATURES,
        llvmlite.binding.get_host_cpu_features().flatten(),
        numba.config.BOUNDSCHECK,
    )
    digest = hashlib.sha256(repr(compiler).encode())
    for source in sorted(resources.files(__package__).iterdir(), key=lambda file: file.name):
        if source.name.endswith(".py"):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:20]


@functools.cache
def cache_folder() -> Path | None:
    """The first usable folder for compiled kernels, or None to compile in every process."""
    roots = (
        Path(os.environ.get("SPARK_LDA_CACHE") or platformdirs.user_cache_dir("spark-lda")),
        Path(tempfile.gettempdir(), f"spark-lda-{os.getuid()}"),
    )
    for root in roots:
        try:
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The cache holds machine code, so never take it from another user's folder.
            if root.stat().st_uid == os.getuid() and os.access(root, os.W_OK):
                return root / _digest()
        except OSError:
            continue
    return None


class _Locator(caching._CacheLocator):
    def __init__(self, source: str) -> None:
        self._py_file = source

    def get_cache_path(self) -> str:
        return str(cache_folder())

    def get_source_stamp(self) -> int:
        return 0  # The folder's name covers the sources.

    def get_disambiguator(self) -> str:
        return "0"

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> "_Locator":
        return cls(py_file)


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]


class _Cache(caching.FunctionCache):
    _impl_class = _Storage


def _compile(function: Function, cached: bool, **options: Any) -> Function:
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if cached and cache_folder() is not None:
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """An entry point from Python: compiled on first use, cached, and run without the GIL."""
    return _compile(function, cached=True)


def hot_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, which spares its loops all reference counting."""
    return _compile(function, cached=True, _nrt=False)


def inner(function: Function) -> Function:
    """A part of a kernel that is called, not inlined. It allocates nothing."""
    return _compile(function, cached=False, _nrt=False, no_cfunc_wrapper=True)


def step(function: Function) -> Function:
    """A part of a kernel, inlined into its callers. It allocates nothing."""
    return _compile(function, cached=False, _nrt=False, forceinline=True, no_cfunc_wrapper=True)
