"""An event loop on a thread of its own, for Kafka clients whose callers may block.

aiokafka sends its heartbeats and commits from its event loop. On the caller's loop, one slow
blocking call would cost a consumer its place in the group, and it would repeat records for ever.
"""

import asyncio
import logging
import os
from collections.abc import Coroutine
from functools import cache
from threading import Thread
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_THREAD_NAME = "flarewatch-kafka"


def in_background(call: Coroutine[Any, Any, _Result]) -> asyncio.Future[_Result]:
    """Start a call on the background loop, to be awaited on this one. Calls start in order."""
    return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call, _loop()))


def wait_for(call: Coroutine[Any, Any, _Result]) -> _Result:
    """Run a call on the background loop, from synchronous code. Ctrl-C cancels it."""
    future = asyncio.run_coroutine_threadsafe(call, _loop())
    try:
        return future.result()
    finally:
        future.cancel()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] == "aiokafka":
            logging.getLogger(name).addFilter(_should_log)
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name=_THREAD_NAME, daemon=True).start()
    return loop


def _should_log(record: logging.LogRecord) -> bool:
    """Drop aiokafka's log of every retry on our thread: a subscription logs an outage once."""
    is_debugging = logging.getLogger(record.name).isEnabledFor(logging.DEBUG)
    return is_debugging or record.threadName != _THREAD_NAME


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_loop.cache_clear)
