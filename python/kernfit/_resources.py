"""How many threads a call may use."""

import functools
import numbers
import os
import sys

_POOLS = ("multiprocessing.pool", "concurrent.futures.process")


def threads(n_jobs: int | None) -> int | None:
    """The count that `n_jobs` stands for, or None for all cores."""
    if n_jobs is None:
        return _default_threads()
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"`n_jobs` cannot be {n_jobs!r}: give a count, or -1 for all cores")
    if n_jobs == -1:
        return None
    return int(n_jobs) if n_jobs > 0 else max(1, (os.cpu_count() or 1) + 1 + int(n_jobs))


@functools.cache
def _default_threads() -> int | None:
    # joblib and Dask tell each worker its share of the cores through this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdecimal() and int(share) > 0:
        return int(share)
    # The standard library's pools do not, and by default they start a worker for each core.
    if "multiprocessing" in sys.modules:
        task = getattr(sys.modules["multiprocessing"].current_process(), "_target", None)
        if getattr(task, "__module__", None) in _POOLS:
            return 1
    return None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_default_threads.cache_clear)
