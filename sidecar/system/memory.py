"""Keeps the daemon small under glibc, whose allocator holds on to what a scan freed. Elsewhere it does nothing."""

import ctypes
from contextlib import suppress

_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8
_LARGE_BLOCK_BYTES = 128 * 1024
_ARENAS = 2


def tune_allocator() -> None:
    """Call it before any thread starts, or each gets a heap of its own."""
    _call_libc("mallopt", _M_ARENA_MAX, _ARENAS)
    # Left unset, the threshold rises to the largest block ever freed, and such blocks then stay in the heap.
    _call_libc("mallopt", _M_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)


def give_back_free_memory() -> None:
    _call_libc("malloc_trim", 0)


def _call_libc(name: str, *arguments: int) -> None:
    with suppress(OSError, AttributeError, TypeError):
        getattr(ctypes.CDLL(None), name)(*arguments)
