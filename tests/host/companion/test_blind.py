"""Live, too, what cannot be judged is never `normal`."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from rotorwatch.companion.loop import CompanionOptions
from rotorwatch.companion.news import Emergency, StateChange
from rotorwatch.finding import State
from rotorwatch.flight import ACCEL, GYRO, MOTORS
from tools.companion_rig import Rig, kind_of, stretch

BLIND_S, END_S = 12.0, 18.0


def flown(flights, vehicle, change=None, names=(), lost=None, flavour="px4"):
    """The rig, after a flight whose signals change or whose message is lost from BLIND_S on."""
    run, first = stretch(flights.trips, 0, round(END_S * 100)), round(BLIND_S * 100)
    signals = {name: values.copy() for name, values in run.signals.items()}
    for name in names:
        signals[name][:, first:] = change(signals[name][:, first - 1 : first])
    rig = Rig(CompanionOptions(flights.profile, rate_hz=20))

    def keep(packet):
        return rig.now_s < BLIND_S or kind_of(packet) != lost

    rig.fly(replace(run, signals=signals), flights.crew(vehicle, 1, flavour), step_s=0.5, keep=keep)
    return rig


def assert_blind(rig):
    *_, before, since = (list(run) for _, run in groupby(rig.told(StateChange), lambda c: c.state))
    assert before[0].state is State.NORMAL
    assert since[0].state is State.UNKNOWN and since[0].time_s < BLIND_S + 2
    assert all("stopped or froze" in change.reason for change in since)
    assert rig.sent("STATUSTEXT")[-1][1].text.startswith("Rotorwatch: unknown, the ")


@pytest.mark.parametrize("flavour", ["px4", "ardupilot"])
def test_a_loss_behind_frozen_commands(flights, flavour):
    assert_blind(flown(flights, flights.WEAK, np.copy, MOTORS[:4], flavour=flavour))


def test_a_loss_after_the_commands_stop(flights):
    assert_blind(flown(flights, flights.WEAK, lost="SERVO_OUTPUT_RAW"))


@pytest.mark.parametrize(
    ("change", "names"), [(np.copy, ["gz_rads"]), (np.copy, ACCEL), (np.zeros_like, GYRO)]
)
def test_a_sensor_that_dies(flights, change, names):
    assert_blind(flown(flights, flights.HEALTHY, change, names))


def test_an_imu_that_stops(flights):
    assert_blind(flown(flights, flights.HEALTHY, lost="HIGHRES_IMU"))


def test_a_collapsing_pack_is_handed_over(flights):
    rig = flown(flights, flights.HEALTHY, lambda volts: 0.4 * volts, ["battery_v"])
    assert len(rig.told(Emergency)) == 1


def test_unknown_is_told_again_when_one_cause_gives_way_to_another(flights):
    run = stretch(flights.trips, 0, 2400)
    signals = {name: values.copy() for name, values in run.signals.items()}
    for names, dead in ((MOTORS[:4], slice(1200, 1700)), (GYRO, slice(1500, None))):
        for name in names:
            signals[name][:, dead] = signals[name][:, dead][:, :1]
    rig = Rig(CompanionOptions(flights.profile, rate_hz=20))
    rig.fly(replace(run, signals=signals), flights.crew(flights.HEALTHY), step_s=0.5)
    assert "the gyro" in rig.told(StateChange)[-1].reason
    assert [message.text for _, message in rig.sent("STATUSTEXT")][-2:] == [
        "Rotorwatch: unknown, the commands stopped",
        "Rotorwatch: unknown, the gyro stopped",
    ]
