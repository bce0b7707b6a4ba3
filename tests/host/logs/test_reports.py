import pytest

from rotorwatch.flight import Topic
from rotorwatch.logs import read_log, reports


@pytest.mark.parametrize("severe", [True, False, None])
@pytest.mark.parametrize(
    ("text", "actuator"),
    [
        ("Potential Thrust Loss (3)", "motor3"),
        ("Potential VTOL Thrust Loss (8)", "motor8"),
        ("Potential Thrust Loss (12)", None),
        ("Yaw Imbalance 87%", None),
        ("Takeoff blocked: ESC RPM out of range", None),
        ("Uncommanded engine stop", None),
        ("Motor 2 failed", "motor2"),
        ("[health_and_arming_checks] Preflight Fail: Motor failure detected", None),
        ("Preflight Fail: Imbalanced propeller detected", None),
        ("Preflight Fail: ESC failure detected", None),
        ("ESC4: over voltage. Land now!", "motor4"),
        ("ESC1: motor stall. Land now!", "motor1"),
        ("ESC2 offline. Land now!", "motor2"),
        ("ESC2 ESC3 offline. Land now!", None),
    ],
)
def test_a_propulsion_warning_is_an_error_with_its_motor(text, actuator, severe):
    event = reports.status_text(1, text, severe=severe)
    assert (event.kind, event.topic, event.actuator) == ("error", Topic.PROPULSION, actuator)


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("EKF variance", Topic.ESTIMATOR),
        ("GPS Glitch or Compass error", Topic.ESTIMATOR),
        ("Vibration compensation ON", Topic.ESTIMATOR),
        ("Battery 1 is low 10.40V used 900 mAh", Topic.POWER),
        ("[commander] Kill engaged", Topic.KILL),
        ("Manual kill switch engaged", Topic.KILL),
        ("RC7: MotorEStop HIGH", Topic.KILL),
        ("RC7: MotorEStop LOW", None),
        ("Arming motors", None),
        ("ESC calibration failed", None),
        ("ESC: 4 x BLHeli32 detected", None),
        ("Motor Test: failed, not landed", None),
        ("Motor Interlock Enabled", None),
        ("Preflight Fail: ESC telemetry missing", None),
        ("Preflight Fail: height estimate not stable", None),
        ("PreArm: Battery failsafe", None),
        ("SRC=1/191:Motor 2 rear left failed", None),
    ],
)
def test_the_topic_of_a_text(text, topic):
    for severe in (True, None):
        assert reports.status_text(1, text, severe=severe).topic == topic


@pytest.mark.parametrize(
    "text",
    [
        "EKF Failsafe Cleared",
        "GPS Glitch cleared",
        "Thrust loss check: resolved",
        "Motor failure recovered",
        "Vibration compensation OFF",
        "Failsafe. Short event off: reason=3",
        "Failsafe mode deactivated",
        "Kill disengaged",
    ],
)
def test_an_all_clear_is_no_error_however_it_was_sent(text):
    event = reports.status_text(1, text, severe=True)
    assert (event.kind, event.topic) == ("message", None)


def test_the_topics_of_modes():
    names = ("ACRO", "QACRO", "FLIP", "MANUAL", "STABILIZE", "STABILIZED", "LOITER", "TERMINATION")
    topics = [reports.mode_change(1, name).topic for name in names]
    assert topics == [*[Topic.RATE_MODE] * 3, *[Topic.STICK_MODE] * 2, None, None, Topic.KILL]


def test_px4_s_failure_detector_is_heard(data_dir):
    (flight,) = read_log(data_dir / "cases/autopilot-warning-dropped/flight.ulg")
    assert {event.text for event in flight.events if event.topic is Topic.PROPULSION} == {
        "Failure detector: motor failure",
        "Failure detector: imbalanced propeller",
    }
