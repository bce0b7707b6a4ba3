import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.companion.loop import CompanionOptions
from rotorwatch.companion.news import Alarm, Emergency, Notice, Outage, StateChange
from rotorwatch.finding import State
from rotorwatch.logs import ReadOptions, read_log
from rotorwatch.logs.mavlink.packets import Packer
from rotorwatch.monitor import check
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.profile import save_profile
from rotorwatch.sim.telemetry import Autopilot
from tools.companion_rig import Rig, Weather, kind_of, stretch

QUICK = {"step_s": 0.5}


def states(rig, vehicle=1):
    return [change.state for change in rig.told(StateChange) if change.vehicle == vehicle]


def warnings(rig):
    return [(time_s, m.text) for time_s, m in rig.sent("STATUSTEXT") if m.severity <= 4]


@pytest.mark.parametrize("flavour", ["px4", "ardupilot"])
def test_a_weak_motor_is_spoken_within_a_second(flights, flavour):
    rig = Rig(CompanionOptions(flights.profile))
    rig.fly(flights.aloft, flights.crew(flights.WEAK, system=7, flavour=flavour), step_s=0.1)
    (first_s, first), *_, (_, last) = warnings(rig) * 2
    assert 0 < first_s - flights.ALOFT_FAULT_S <= 1
    assert first.startswith("Motor 3 front left")
    assert last.startswith("Motor 3 front left weak ") and last.endswith("%")
    assert len({text for _, text in warnings(rig)}) == len(warnings(rig))
    values = {m.name: m.value for _, m in rig.sent("NAMED_VALUE_FLOAT")}
    assert (values["RW_STATE"], values["RW_MOTOR"]) == (3, 3)
    assert values["RW_SEV"] == pytest.approx(0.3, abs=0.1)
    beats = [m for _, m in rig.sent("HEARTBEAT")]
    assert len(beats) in (10, 11)
    assert {(m.get_srcSystem(), m.get_srcComponent(), m.type, m.autopilot) for m in beats} == {
        (7, 191, 18, 8)
    }


def test_a_second_motor_is_spoken_too(flights):
    rig = Rig(CompanionOptions(flights.profile))
    rig.fly(flights.two_motors, flights.crew(0), step_s=0.1)
    spoken_s = next(time_s for time_s, text in warnings(rig) if text.startswith("Motor 1 "))
    assert 0 < spoken_s - flights.SECOND_FAULT_S <= 1
    assert {each.actuator for each in rig.told(StateChange)[-1].suspects} == {"motor1", "motor3"}
    assert {m.name: m.value for _, m in rig.sent("NAMED_VALUE_FLOAT")}["RW_MOTORS"] == 0b101


def test_two_flights_live_equal_check_on_the_recording(flights, tmp_path):
    choices = CompanionOptions(flights.profile, recording=tmp_path / "day")
    rig, (autopilot, _), rows = Rig(choices, Weather(0.2, 0.08)), *flights.crew(0), 3600
    for number, vehicle in enumerate((flights.WEAK, flights.HEALTHY)):
        rig.fly(stretch(flights.trips, 0, rows, 36.0 * number), [(autopilot, vehicle)], **QUICK)
    rig.close()
    first, second = check(tmp_path / "day.tlog", flights.profile)
    assert (first.verdict, second.verdict) == (State.FAULTY, State.NORMAL)
    assert [a.finding.to_json() for a in rig.told(Alarm)] == [f.to_json() for f in first.findings]
    assert first.suspect.actuator == "motor3"
    second_flight = [c for c in rig.told(StateChange) if c.time_s > 40]
    assert State.NORMAL in [c.state for c in second_flight]
    assert all(c.suspect is None for c in second_flight)


def test_a_take_off_without_disarming_starts_clean_too(flights):
    armed = {**flights.trips.signals, "armed": np.ones_like(flights.trips.signals["armed"])}
    rig, ((autopilot, _),) = Rig(CompanionOptions(flights.profile, rate_hz=20)), flights.crew(0)
    trips = replace(flights.trips, signals=armed)
    rig.fly(trips, [(autopilot, flights.WEAK)], **QUICK)
    assert rig.told(StateChange)[-1].suspect.actuator == "motor3"
    rig.fly(stretch(trips, 0, 1000, 36.0), [(autopilot, flights.HEALTHY)], **QUICK)
    assert (rig.told(StateChange)[-1].state, rig.told(StateChange)[-1].suspect) == (
        State.NORMAL,
        None,
    )


def test_each_flight_hands_over_its_failure_once_and_a_weak_motor_never(flights):
    rig, ((autopilot, _),) = Rig(CompanionOptions(flights.profile, rate_hz=20)), flights.crew(0)
    counts = []
    rig.fly(stretch(flights.trips, 0, 150, -1.5), [(autopilot, flights.DEAD)])
    for number, vehicle in enumerate((flights.DEAD, flights.WEAK, flights.DEAD)):
        rig.fly(stretch(flights.trips, 0, 3600, 36.0 * number), [(autopilot, vehicle)], speed=100)
        rig.wait(0.1)
        counts.append(len(rig.told(Emergency)))
    assert counts == [1, 1, 2]
    assert any(text.startswith("Land now: ") for _, text in warnings(rig))


def test_a_vibration_alarm_asks_for_an_inspection_after_landing_and_only_then(flights):
    signals = {name: values.copy() for name, values in flights.trips.signals.items()}
    signals["ax_ms2"][:, 1000:2200] += 70 * (-1) ** np.arange(1200)
    rig, crew = (
        Rig(CompanionOptions(rate_hz=20)),
        flights.crew(flights.HEALTHY, flavour="ardupilot"),
    )
    for later_s, run in ((0, replace(flights.trips, signals=signals)), (36, flights.trips)):
        rig.fly(stretch(run, 0, 3600, later_s), crew, step_s=1.0)
    said = [m.text for _, m in rig.sent("STATUSTEXT") if m.severity <= 5]
    assert said == ["Strong vibration", "Inspect: strong vibration"]


def test_a_profile_from_its_own_recording_serves(flights, tmp_path):
    rig = Rig(CompanionOptions(recording=tmp_path / "first"))
    rig.fly(flights.trips, flights.crew(flights.HEALTHY), **QUICK)
    rig.close()
    assert State.NORMAL not in states(rig)
    said = [(m.severity, m.text) for _, m in rig.sent("STATUSTEXT")]
    assert (6, "Rotorwatch: unknown, no profile") in said and min(said)[0] == 6  # none is spoken
    save_profile(calibrate(read_log(tmp_path / "first.tlog")).profile, tmp_path / "own.json")
    rig = Rig(CompanionOptions(tmp_path / "own.json"))
    rig.fly(flights.aloft, flights.crew(flights.WEAK), **QUICK)
    assert states(rig)[-1] is State.FAULTY and State.NORMAL in states(rig)


@pytest.mark.parametrize("flavour", ["px4", "ardupilot"])
def test_a_vehicle_that_answers_nothing_and_runs_ahead_of_the_clock(flights, flavour):
    rig, crew = Rig(CompanionOptions(flights.profile)), flights.crew(flights.WEAK, flavour=flavour)
    rig.answering = False
    crew[0][0].rates_hz.update(SERVO_OUTPUT_RAW=20, ATTITUDE=20)
    rig.fly(stretch(flights.trips, 0, 2000), crew, speed=200)
    rig.wait(1.2)
    assert warnings(rig)[0][1].startswith("Motor 3 front left")
    assert flights.TRIP_FAULT_S < rig.told(Alarm)[0].finding.time_s < flights.TRIP_FAULT_S + 2


def test_the_airframe_option_names_the_corner(flights):
    rig = Rig(CompanionOptions(airframe=load_airframe("quad-x-dji")))
    rig.answering = False
    rig.fly(stretch(flights.aloft, 0, 400), flights.crew(flights.HEALTHY), **QUICK)
    monitor = rig.companion.verdicts[0].sources["autopilot"].live.monitor
    assert monitor.info.airframe.position_of("motor2") == "front left"


@pytest.mark.parametrize("still_coming", [(), ("HEARTBEAT", "SYS_STATUS")])
def test_stale_data_is_unknown_within_a_second_and_comes_back(flights, still_coming):
    rig, crew = Rig(CompanionOptions(flights.profile)), flights.crew(flights.HEALTHY)
    rig.fly(stretch(flights.trips, 0, 1000), crew, **QUICK)
    assert states(rig)[-1] is State.NORMAL
    gap = {"keep": lambda packet: kind_of(packet) in still_coming, "step_s": 0.1}
    rig.fly(stretch(flights.trips, 1000, 1090), crew, **gap)
    assert (states(rig)[-1], rig.told(StateChange)[-1].reason) == (State.UNKNOWN, "no data")
    told = len(rig.told(StateChange))
    rig.fly(stretch(flights.trips, 1090, 1500), crew, **gap)
    assert len(rig.told(StateChange)) == told
    rig.fly(stretch(flights.trips, 1500, 2000), crew, **QUICK)
    assert states(rig)[-1] is State.NORMAL
    assert not rig.told(Alarm) and not rig.told(Emergency)


def test_an_autopilot_that_repeats_its_last_word_is_stale(flights):
    rig, crew = Rig(CompanionOptions(flights.profile)), flights.crew(flights.HEALTHY)
    rig.fly(stretch(flights.aloft, 0, 601), crew, step_s=0.25)
    assert states(rig)[-1] is State.NORMAL
    for _ in range(9):
        rig.fly(stretch(flights.aloft, 600, 601), crew, step_s=0.1)
    assert states(rig)[-1] is State.UNKNOWN


def test_an_alarm_outlasts_a_dropout(flights):
    rig, crew = Rig(CompanionOptions(flights.profile)), flights.crew(flights.WEAK)
    rig.fly(stretch(flights.trips, 0, 1700), crew, **QUICK)
    rig.wait(2.0)
    rig.fly(stretch(flights.trips, 1900, 2100), crew, step_s=0.2)
    assert states(rig)[-3:] == [State.FAULTY, State.UNKNOWN, State.FAULTY]


def test_after_a_reboot_it_asks_again_and_judges_the_next_flight(flights):
    rig = Rig(CompanionOptions(flights.profile))
    rig.fly(stretch(flights.trips, 0, 300), flights.crew(0, boot_s=500.0), **QUICK)
    rebooted = flights.crew(flights.WEAK, boot_s=1.0)
    rig.fly(stretch(flights.trips, 0, 1700), rebooted, step_s=0.2)
    assert rebooted[0][0].rates_hz["SERVO_OUTPUT_RAW"] == 50
    assert "CA_ROTOR0_KM" in {m.param_id for s, m in rig.sent("PARAM_REQUEST_READ") if s > 3.5}
    assert 0 < warnings(rig)[0][0] - 3 - flights.TRIP_FAULT_S < 1.2


def test_motors_on_other_pins_are_found_by_the_parameters(flights):
    signals = dict(flights.aloft.signals)
    signals["motor1"], signals["motor3"] = signals["motor3"], signals["motor1"]
    rig, crew = Rig(CompanionOptions(flights.profile), Weather(0.2)), flights.crew(flights.WEAK)
    crew[0][0].parameters |= {"PWM_MAIN_FUNC1": 103, "PWM_MAIN_FUNC3": 101}
    rig.fly(replace(flights.aloft, signals=signals), crew, step_s=0.1)
    assert {a.finding.suspect.actuator for a in rig.told(Alarm)} == {"motor3"}
    assert not rig.sent("PARAM_REQUEST_LIST")


def test_a_px4_that_names_no_pins_has_them_in_order_and_the_user_is_told(flights):
    rig, crew = Rig(CompanionOptions(flights.profile)), flights.crew(flights.WEAK)
    crew[0][0].parameters = {k: v for k, v in crew[0][0].parameters.items() if "PWM" not in k}
    rig.fly(flights.aloft, crew, step_s=0.25)
    assert rig.told(StateChange)[-1].suspect.actuator == "motor3"
    assert any("took them in order" in notice.text for notice in rig.told(Notice))


def test_the_frame_is_asked_for_only_while_nothing_gives_it(flights, tmp_path):
    def notices(profile, recording=None):
        rig, crew = (
            Rig(CompanionOptions(profile, recording=recording)),
            flights.crew(flights.HEALTHY),
        )
        crew[0][0].parameters = {}
        rig.fly(stretch(flights.aloft, 0, 500), crew, **QUICK)
        rig.close()
        return " ".join(notice.text for notice in rig.told(Notice))

    def quality(airframe):
        (flight,) = read_log(tmp_path / "bare.tlog", ReadOptions(airframe=airframe))
        return " ".join(flight.info.quality)

    for unknown in (notices(None, tmp_path / "bare"), quality(None)):
        assert "--airframe" in unknown
    for known in (notices(flights.profile), quality(load_airframe("quad-x"))):
        assert "took the first 4" in known and "--airframe" not in known


def test_a_formation_has_a_profile_and_a_voice_for_each(flights, tmp_path):
    for name in ("uav-01", "uav-02"):
        profile = json.loads(flights.profile.read_text()) | {"aircraft": name}
        (tmp_path / f"{name}.json").write_text(json.dumps(profile))
    rig = Rig(CompanionOptions(tmp_path, recording=tmp_path / "all"))
    crew = [*flights.crew(flights.HEALTHY, 1), *flights.crew(flights.WEAK, 2), *flights.crew(0, 3)]
    rig.fly(flights.aloft, crew, step_s=0.25)
    rig.close()
    expected = [State.NORMAL, State.FAULTY, State.UNKNOWN]
    assert [states(rig, system)[-1] for system in (1, 2, 3)] == expected
    assert {m.get_srcSystem() for _, m in rig.sent("STATUSTEXT") if m.severity <= 4} == {2}
    assert crew[0][0].rates_hz["ATTITUDE"] == 20
    assert [r.suspect is not None for r in check(tmp_path / "all.tlog", tmp_path)] == [0, 1, 0]


def test_two_profiles_for_one_id_give_it_none(flights, tmp_path):
    for name in ("a1", "b1"):
        profile = json.loads(flights.profile.read_text()) | {"aircraft": name}
        (tmp_path / f"{name}.json").write_text(json.dumps(profile))
    rig = Rig(CompanionOptions(tmp_path))
    rig.fly(stretch(flights.aloft, 0, 500), flights.crew(flights.HEALTHY), **QUICK)
    assert State.NORMAL not in states(rig)
    assert sum("more than one profile" in notice.text for notice in rig.told(Notice)) == 1


@pytest.mark.parametrize("other_boot_s", [30.0, 900.0])
def test_two_vehicles_with_one_id_are_reported_and_not_judged(flights, other_boot_s):
    rig, one = Rig(CompanionOptions(flights.profile)), flights.crew(flights.HEALTHY)
    twin = flights.crew(flights.WEAK, boot_s=other_boot_s)
    rig.fly(stretch(flights.aloft, 0, 400), one, **QUICK)
    rig.fly(stretch(flights.aloft, 400, 700), [*one, *twin], step_s=0.1)
    assert rig.told(StateChange)[-1].outage is Outage.DUPLICATE_ID
    assert "duplicate system id" in rig.told(StateChange)[-1].reason
    assert [text for _, text in warnings(rig)] == ["Duplicate system id: two vehicles use id 1"]
    assert not rig.told(Alarm)
    rig.fly(stretch(flights.aloft, 0, 900, 7.0), one, **QUICK)
    assert states(rig)[-1] is State.NORMAL


def test_every_packet_coming_twice_is_not_two_vehicles(flights):
    rig, ((autopilot, vehicle),) = (
        Rig(CompanionOptions(flights.profile)),
        flights.crew(flights.HEALTHY),
    )
    for first in range(0, 600, 20):
        packets = [
            p for _, p in autopilot.stream(stretch(flights.aloft, first, first + 20), vehicle)
        ]
        rig.post(packets * 2)
        rig.step(0.2, [autopilot])
    assert states(rig)[-1] is State.NORMAL and not warnings(rig)


def test_it_sends_nothing_that_changes_how_the_aircraft_flies(flights):
    rig = Rig(CompanionOptions(flights.profile))
    station = Packer(255, 190)
    rig.post([station.pack("COMMAND_LONG", target_system=1, target_component=191, command=400)])
    rig.answering = False
    rig.fly(stretch(flights.trips, 0, 2000), flights.crew(flights.DEAD), **QUICK)
    assert State.FAILURE in states(rig)
    assert {m.get_type() for _, m in rig.heard} == {
        *("HEARTBEAT", "STATUSTEXT", "NAMED_VALUE_FLOAT"),
        *("PARAM_REQUEST_READ", "PARAM_REQUEST_LIST", "COMMAND_LONG"),
    }
    set_message_interval, request_message = 511, 512
    commands = {m.command for _, m in rig.sent("COMMAND_LONG")}
    assert commands == {set_message_interval, request_message}


def test_it_never_slows_a_stream_that_another_program_may_need(flights):
    rig, crew = Rig(CompanionOptions()), flights.crew(flights.HEALTHY)
    crew[0][0].rates_hz["HIGHRES_IMU"] = 100
    rig.fly(stretch(flights.aloft, 0, 500), crew, **QUICK)
    assert (crew[0][0].rates_hz["HIGHRES_IMU"], crew[0][0].rates_hz["ATTITUDE"]) == (100, 50)
    assert rig.companion.vehicles[1].rates.measured_hz["ATTITUDE"] == pytest.approx(50, abs=2)


@pytest.mark.parametrize("flavour", ["px4", "ardupilot"])
@pytest.mark.parametrize("name", ["hexa-x", "octo-quad-x", "quad-x-betaflight", "plane"])
def test_the_frame_is_learnt_by_asking(name, flavour):
    airframe, rig = load_airframe(name), Rig(CompanionOptions())
    autopilot = Autopilot(airframe, 1, flavour)
    mav_type = 1 if name == "plane" else 2
    rig.post(
        [Packer(1, 1).pack("HEARTBEAT", type=mav_type, autopilot=12 if flavour == "px4" else 3)]
    )
    for _ in range(30):
        rig.step(0.1, [autopilot])
    settings = rig.companion.vehicles[1].stream.settings
    assert settings.vehicle.airframe.same_layout(airframe)
    assert len(settings.channels(0)) == (len(airframe.motors) or 4)


def test_a_computer_that_falls_behind_says_so_once():
    rig = Rig(CompanionOptions())
    for step_s in (0.02, 0.02, 3.0, 3.0):
        rig.step(step_s)
    assert [n.text for n in rig.told(Notice)] == [
        "This computer is too busy: verdicts are 3 s late."
    ]


def test_a_full_disk_stops_the_recording_and_not_the_monitor(flights, tmp_path, monkeypatch):
    free = shutil.disk_usage(tmp_path).free
    monkeypatch.setattr("rotorwatch.companion.recording.MIN_FREE_BYTES", 2 * free)
    rig = Rig(CompanionOptions(flights.profile, recording=tmp_path / "full"))
    rig.fly(flights.aloft, flights.crew(flights.WEAK), **QUICK)
    rig.close()
    assert states(rig)[-1] is State.FAULTY
    assert any("the recording has stopped" in notice.text for notice in rig.told(Notice))
