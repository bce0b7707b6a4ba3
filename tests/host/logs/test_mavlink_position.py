import numpy as np
import pytest

from rotorwatch.logs import read_log
from tools.log_writers import mavlink_message, tlog

TIME_S = np.arange(150) / 5
CLIMB_MS = 1.0


def local(at_s, origin_m=7.0):
    fields = {"x": 40, "z": origin_m - CLIMB_MS * at_s, "vz": -CLIMB_MS}
    return at_s + 0.01, mavlink_message("LOCAL_POSITION_NED", **fields)


def fix(at_s, sea_m=90.0, home_m=0.0):
    height_m = CLIMB_MS * at_s
    heights = {
        "alt": round(1e3 * (sea_m + height_m)),
        "relative_alt": round(1e3 * (height_m - home_m)),
    }
    fields = {"lat": 473_000_000, "lon": 85_000_000, "vz": round(-100 * CLIMB_MS), **heights}
    return at_s, mavlink_message("GLOBAL_POSITION_INT", **fields)


def both(fixes_s, locals_s):
    return [*map(fix, fixes_s), *map(local, locals_s)]


GAPPED_S = TIME_S[(TIME_S < 10) | (TIME_S > 20)]
LINKS = {
    "a gap in the link": both(GAPPED_S, GAPPED_S),
    "a gap in the local position": both(TIME_S, GAPPED_S),
    "a local position that starts late": both(TIME_S, TIME_S[50:]),
    "a new local origin": [*both(TIME_S, TIME_S[:50]), *(local(t, 60) for t in TIME_S[100:])],
    "an altitude that comes with the GPS": [fix(t, sea_m=590 * (t > 10)) for t in TIME_S],
    "an altitude that wanders": [fix(t, sea_m=10 * np.sin(t)) for t in TIME_S],
    "a home that moves": [fix(t, home_m=10 * (t > 10)) for t in TIME_S],
}


@pytest.mark.parametrize("link", LINKS)
def test_a_steady_climb_is_read_as_one(tmp_path, link):
    (tmp_path / "log").write_bytes(tlog(sorted(LINKS[link], key=lambda timed: timed[0])))
    (flight,) = read_log(tmp_path / "log")
    down = flight.signals["down_m"]
    assert down.time_s[-1] > 29
    assert np.ptp(down.values + CLIMB_MS * down.time_s) < 0.05
    assert np.ptp(flight.signals["north_m"].values) < 0.05


@pytest.mark.parametrize(
    "name", ["phoenix/2018-09-17_16-44-06.tlog", "tlog_misc/dronekit-pyt_flight.tlog"]
)
def test_real_heights_do_not_jump(data_dir, name):
    flights = read_log(data_dir / "field" / name)
    assert max(np.ptp(flight.signals["down_m"].values) for flight in flights) < 25


def test_the_origin_gets_its_altitude_when_the_gps_does(tmp_path):
    (tmp_path / "log").write_bytes(tlog(LINKS["an altitude that comes with the GPS"]))
    assert read_log(tmp_path / "log")[0].info.origin.altitude_m == pytest.approx(590)
