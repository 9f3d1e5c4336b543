"""The machine's memory, the garbage collector's work, and glibc, which holds on to what a scan freed."""

import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8
_LARGE_BLOCK_BYTES = 128 * 1024
_ARENAS = 2


def unified_memory() -> int | None:
    """The bytes that the processor and the GPU share, on a Mac with Apple silicon."""
    # Under Rosetta the machine's type says Intel, but the kernel's version does not.
    if sys.platform == "darwin" and "ARM64" in os.uname().version:
        import psutil

        return psutil.virtual_memory().total
    return None


def tune_allocator() -> None:
    """Call it before any thread starts, or each gets a heap of its own."""
    _call_libc("mallopt", _M_ARENA_MAX, _ARENAS)
    # Left unset, the threshold rises to the largest block ever freed, and such blocks then stay in the heap.
    _call_libc("mallopt", _M_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)


def give_back_free_memory() -> None:
    _call_libc("malloc_trim", 0)


@contextmanager
def long_lived() -> Iterator[None]:
    """For a block that makes a great many lasting objects, in which the collector would look for garbage in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # This moves them to the oldest generation without a look at any.
        gc.freeze()
        gc.unfreeze()
        if was_enabled:
            gc.enable()


def _call_libc(name: str, *arguments: int) -> None:
    with suppress(OSError, AttributeError, TypeError):
        getattr(ctypes.CDLL(None), name)(*arguments)
