"""Handing freed memory back to the system between the stages of a large job."""

import ctypes
import sys


def release_freed_memory() -> None:
    """glibc keeps what each thread frees for that thread, where the next stage cannot use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(ctypes.c_size_t(0))
