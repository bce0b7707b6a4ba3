import gc
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.flight_cache import FlightCache, simulator_modules
from tools.data import DATA_DIR, MISSING, has_data

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# At the default of 700, each worker spends seconds going over all that it has imported.
gc.set_threshold(100_000)


# `--quick` does not even import these. They need MicroPython, a browser, a cluster, POSIX or data.
_SYSTEM_TESTS = {
    Path(__file__).parent / name
    for name in (
        "firmware",
        "host/board",
        "host/cli/test_lost_output.py",
        "host/cli/test_stopping.py",
        *(
            f"host/companion/test_{name}.py"
            for name in ("board", "command", "doctor", "links", "recording")
        ),
        "host/detectors/rules/test_real_logs.py",
        "host/fleet/test_cluster.py",
        "host/report/test_in_browser.py",
    )
}
_POSIX_ONLY = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"}
# These long files start before the rest, so that no worker is left with one at the end.
_LONGEST = {
    Path(__file__).parent / name
    for name in (
        "firmware/test_emulated_pico.py",
        "host/board/test_doctor_on_pico.py",
        "host/board/test_emulated_pico.py",
        "host/ensemble/test_training.py",
        "host/learn/test_train.py",
        "host/sim/test_flights.py",
        "host/test_unlike_days.py",
        "tools/test_field.py",
    )
}


def pytest_ignore_collect(collection_path, config):
    return (config.getoption("--quick") and collection_path in _SYSTEM_TESTS) or None


def pytest_collection_modifyitems(config, items):
    items.sort(key=lambda item: item.path not in _LONGEST)
    if not config.getoption("--quick"):
        return
    ours = [module for name, module in sys.modules.items() if name.startswith(("tests.", "tools."))]
    if posix := [module.__name__ for module in ours if _POSIX_ONLY & vars(module).keys()]:
        raise pytest.UsageError(f"--quick must run on Windows too, but not so {', '.join(posix)}")
    left_out = {
        item
        for item in items
        if item.get_closest_marker("system") or "data_dir" in item.fixturenames
    }
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def pytest_collection_finish():
    gc.freeze()  # what is imported by now stays, so no later collection need go over it


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the tests that need just Python")
    parser.addoption("--require-data", action="store_true", help="fail without the real flights")


@pytest.fixture(scope="session")
def data_dir(request):
    if not has_data():
        (pytest.fail if request.config.getoption("--require-data") else pytest.skip)(MISSING)
    return DATA_DIR


@pytest.fixture(scope="session", autouse=True)
def kept_flights(pytestconfig):
    with pytest.MonkeyPatch.context() as patch:
        if cache := getattr(pytestconfig, "cache", None):  # `-p no:cacheprovider` leaves none
            FlightCache(cache.mkdir("flights"), simulator_modules()).serve(patch)
        yield


@pytest.fixture
def no_workers(monkeypatch):
    """A batch runs in this process unless `--jobs` is given. A worker takes a second to start."""
    monkeypatch.setattr("rotorwatch.fleet.processes.usable_cores", lambda: 0)
