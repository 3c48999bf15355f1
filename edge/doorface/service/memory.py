"""Keeps glibc from holding on to freed memory. Other C libraries lack these calls, and need none."""

import ctypes
from contextlib import suppress

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
# Above a 1080p image, which would be slowed by fresh pages, and below a 4 MP image or a model.
LARGE_BLOCK_BYTES = 8 * 2**20


def return_large_blocks() -> None:
    """Gives each large block its own mapping. On the heap, they leave holes of tens of megabytes."""
    with suppress(AttributeError, OSError, TypeError):
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES)
        libc.mallopt(M_TRIM_THRESHOLD, 2 * LARGE_BLOCK_BYTES)


def release_free_memory() -> None:
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
