"""Spreads a benchmark's parts over the cores. What is timed runs afterwards, with them idle."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any


def spread(jobs: Any) -> Any:
    """A job, or nested dictionaries and lists of them, with each replaced by its result.

    They run in new processes and start in their order, so put the long ones first.
    """
    pool = ProcessPoolExecutor(os.cpu_count(), get_context("spawn"))
    try:
        return _each(Future.result, _each(pool.submit, jobs))
    finally:
        pool.shutdown(cancel_futures=True)


def _each(apply: Callable[[Any], Any], nested: Any) -> Any:
    if isinstance(nested, dict):
        return {key: _each(apply, part) for key, part in nested.items()}
    if isinstance(nested, list):
        return [_each(apply, part) for part in nested]
    return apply(nested)
