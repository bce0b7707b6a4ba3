import os
from functools import partial

import pytest

from rotorwatch.companion.backlog import MAX_WAITING, Backlog


def test_a_full_pipe_holds_nobody_up_and_loses_only_the_oldest():
    reading, writing = os.pipe()
    backlog, count = Backlog(), 3 * MAX_WAITING
    for number in range(count):
        backlog.add(partial(os.write, writing, b"%99d\n" % number))
    backlog.add(partial(os.close, writing))
    with open(reading) as lines:
        numbers = [int(line) for line in lines]
    backlog.close()
    assert numbers == sorted(numbers)
    assert numbers[1 - MAX_WAITING :] == list(range(count + 1 - MAX_WAITING, count))
    assert backlog.dropped == count - len(numbers) > 0


def test_a_broken_pipe_reaches_the_caller():
    reading, writing = os.pipe()
    os.close(reading)
    backlog = Backlog()
    with pytest.raises(BrokenPipeError):
        backlog.add(partial(os.write, writing, b"line\n"))
        backlog.close()
    os.close(writing)
