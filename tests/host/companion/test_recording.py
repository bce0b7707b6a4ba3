import numpy as np
import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.companion.loop import CompanionOptions
from rotorwatch.companion.recording import TelemetryLog, recording_stem
from rotorwatch.errors import FileError
from rotorwatch.flight import OWN_VIBRATION, RATE_CMD
from rotorwatch.logs import read_log
from rotorwatch.logs.mavlink.packets import Packer, Splitter
from rotorwatch.sim import Scenario, draw_aircraft, simulate
from rotorwatch.sim.telemetry import Autopilot
from tools.companion_process import wait_until
from tools.companion_rig import Rig, stretch


def test_a_recording_is_never_overwritten(tmp_path):
    (tmp_path / "flight.tlog").write_bytes(b"precious")
    with pytest.raises(FileError, match="already exists"):
        TelemetryLog(recording_stem(tmp_path / "flight.tlog"), print)
    assert (tmp_path / "flight.tlog").read_bytes() == b"precious"


def test_a_folder_gives_a_new_name_each_time_and_keeps_no_empty_file(tmp_path):
    logs = [TelemetryLog(recording_stem(tmp_path / "new"), print) for _ in range(3)]
    assert len(list((tmp_path / "new").iterdir())) == 3
    for log in logs:
        log.close()
    assert not list((tmp_path / "new").iterdir())


def test_a_later_part_still_knows_the_airframe(flights, tmp_path):
    log, ((autopilot, _),) = TelemetryLog(tmp_path / "long", print, 1000), flights.crew(0)
    (asking,) = Splitter().feed(Packer(1, 191).pack("PARAM_REQUEST_LIST", target_system=1))
    timed = [(0.0, packet) for packet in autopilot.answer(asking.decode())]
    splitter = Splitter()
    for first in (0, 500):
        for time_s, data in [*timed, *autopilot.stream(stretch(flights.aloft, first, first + 500))]:
            log.add(*splitter.feed(data), round((1.8e9 + time_s) * 1e6))
        timed = []
        wait_until(lambda: (tmp_path / "long.tlog").stat().st_size > 1000)
    log.close()
    (flight,) = read_log(log.path)
    assert log.path.name.startswith("long-part")
    assert flight.info.airframe.name == "quad-x" and flight.has("motor4")


@pytest.mark.parametrize("flavour", ["px4", "ardupilot"])
@pytest.mark.parametrize("name", ["hexa-x", "plane"])
def test_a_recording_holds_the_signals_that_the_simulator_flew(name, flavour, tmp_path):
    airframe = load_airframe(name)
    flown = simulate(Scenario(draw_aircraft(airframe, 1, seed=1), 3.0))
    rig = Rig(CompanionOptions(recording=tmp_path / "flown"))
    rig.fly(flown, [(Autopilot(airframe, 1, flavour), 0)], step_s=0.1)
    rig.close()
    (recorded,), truth = read_log(tmp_path / "flown.tlog"), flown.flight(0)
    # ArduPlane tells only the roll and pitch that it wants.
    unsent = {"yaw_cmd_rad", *RATE_CMD} if (name, flavour) == ("plane", "ardupilot") else set()
    assert recorded.signals.keys() - {*OWN_VIBRATION, "clip_count"} == truth.signals.keys() - unsent
    for signal in truth.signals.keys() - unsent:
        got, sent = recorded.signals[signal], truth.signals[signal]
        expected = np.interp(got.time_s, sent.time_s, sent.values)
        has_no_stamp = signal in ("battery_v", "airspeed_ms") or (unsent and "cmd" in signal)
        assert got.values == pytest.approx(expected, abs=1.0 if has_no_stamp else 0.02), signal
