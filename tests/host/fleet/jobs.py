"""Jobs that misbehave. Workers import them by name."""

import os
import time
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from rotorwatch.errors import FileError


def send_half_and_die(pipe, content):
    os.write(pipe.fileno(), content[: len(content) // 2])
    obey("die")


def obey(order):
    if order == "die answering":
        Connection._send = send_half_and_die
    if order == "die":
        psutil.Process().kill()
    if order == "die soon":
        # Dask's nanny gives up on a worker that dies before it has reported its start.
        time.sleep(2)
        obey("die")
    if order == "hang":
        time.sleep(600)
    if order == "slow":
        time.sleep(0.3)
    if order == "bug":
        raise ZeroDivisionError("oops")
    if order == "refuse":
        raise FileError("x.bin", "is empty")
    if isinstance(order, Path):  # dies the first time only
        if not order.exists():
            order.touch()
            obey("die")
        return "survived"
    return order


def pid(_):
    time.sleep(0.02)
    return os.getpid()


def touch_late(path):
    time.sleep(20)
    path.touch()
