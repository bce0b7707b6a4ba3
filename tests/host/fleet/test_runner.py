import _thread
import multiprocessing
import os
import signal
import sys
import threading
from itertools import count, islice
from subprocess import PIPE, Popen

import pytest

from rotorwatch.fleet import processes
from rotorwatch.fleet.runner import Place, in_order
from rotorwatch.fleet.work import Failed
from tests.host.fleet import jobs


def outcomes(orders, place):
    pairs = list(in_order(jobs.obey, orders, place))
    assert [order for order, _ in pairs] == orders
    return [str(o.error) if isinstance(o, Failed) else o for _, o in pairs]


@pytest.mark.parametrize("workers", [0, 2])
def test_an_error_or_a_bug_costs_only_its_item_and_order_is_kept(workers):
    slow, refused, bug, last = outcomes(["slow", "refuse", "bug", 4], Place(workers))
    assert (slow, refused, last) == ("slow", "x.bin: is empty", 4)
    assert "bug in Rotorwatch (ZeroDivisionError: oops)" in bug


def test_an_item_that_kills_its_worker_costs_only_itself_and_a_chance_death_nothing(tmp_path):
    first, killer, unlucky, *rest = outcomes([1, "die", tmp_path / "once", *range(50)], Place(2))
    assert "worker died twice (signal 9)" in killer
    assert (first, unlucky, rest) == (1, "survived", list(range(50)))


@pytest.mark.system
def test_a_worker_killed_while_it_answers_holds_up_no_other():
    killer, *rest = outcomes(["die answering", *range(10)], Place(2))
    assert "worker died twice (signal 9)" in killer
    assert rest == list(range(10))


def test_an_item_that_hangs_is_ended(monkeypatch):
    results = in_order(jobs.obey, [1, "slow", "hang"], Place(1), ahead_per_worker=1)
    assert [next(results)[1], next(results)[1]] == [1, "slow"]
    monkeypatch.setattr(processes, "ITEM_LIMIT_S", 0.2)
    assert "took more than the limit" in str(next(results)[1].error)


def test_ctrl_c_does_not_wait_for_the_running_item(tmp_path, request):
    # A shell's background job starts with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    finished = tmp_path / "finished"
    results = in_order(jobs.touch_late, [finished], Place(1))
    # As on Windows, this wakes no thread that waits for a lock.
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        next(results)
    assert not finished.exists()


def test_it_reads_only_a_little_ahead_and_leaves_no_process_when_stopped():
    before, endless, pids = set(multiprocessing.active_children()), count(), set()
    results = in_order(jobs.pid, endless, Place(2))
    for done, (_, pid) in enumerate(islice(results, 5000), 1):  # noqa: B007
        pids.add(pid)
        if len(pids) == 2:
            break
    results.close()
    assert len(pids) == 2 and os.getpid() not in pids
    assert next(endless) <= done + 32
    assert set(multiprocessing.active_children()) == before


def test_a_worker_does_not_outlive_a_parent_that_is_killed(pytestconfig, tmp_path, monkeypatch):
    program = (
        "from rotorwatch.fleet.processes import ProcessWorkers; from tests.host.fleet import jobs;"
        "print(ProcessWorkers(jobs.obey, 1).submit('served')(), flush=True); input()"
    )
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.chdir(pytestconfig.rootpath)
    parent = Popen([sys.executable, "-c", program], stdin=PIPE, stdout=PIPE, text=True)
    assert parent.stdout.readline() == "served\n"
    parent.kill()
    # The worker shares that output, which ends only when it does.
    assert parent.communicate(timeout=20) == ("", None)
