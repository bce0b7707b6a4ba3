"""Which parts are listed, from findings that are built by hand."""

import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.finding import Cause, Crash, Finding, Kind, State, Suspect
from rotorwatch.monitor.isolations import Isolations
from rotorwatch.monitor.suspects import join_suspects
from rotorwatch.statement import Code

TWIST = Suspect(kind=Kind.YAW_IMBALANCE)


def weak(number, severity=None):
    return Suspect(f"motor{number}", kind=Kind.EFFICIENCY_LOSS, severity=severity)


def residuals(time_s, *suspects, code=Code.SUDDEN_RESIDUAL):
    """The last is the news."""
    said = code(moves="rolls", caveat=None)
    return Finding(time_s, "anomaly", State.FAULTY, said, suspects[-1], suspects=suspects)


def network(time_s, suspect):
    return Finding(time_s, "cascade", State.FAULTY, Code.NETWORK_RESIDUAL(), suspect)


def commands(time_s, suspect):
    return Finding(
        time_s, "ensemble", State.FAULTY, Code.NETWORKS_AGREE(motor="it", windows=3), suspect
    )


def upset(time_s, actuator=None):
    crash = Crash(Cause.CANNOT_TELL, Code.NO_LEAD_UP(), time_s - 0.4)
    lost = Suspect(actuator, kind=Kind.LOSS_OF_CONTROL)
    return Finding(time_s, "rules", State.FAILURE, Code.TUMBLING(), lost, crash=crash)


def heard(*findings):
    isolations = Isolations()
    for finding in findings:
        isolations.admit(finding)
    return isolations


def listed(isolations):
    suspects, dissent = join_suspects(isolations.findings(), load_airframe("quad-x"))
    assert dissent == []
    return [(each.names() or each.kind, each.severity) for each in suspects]


def test_two_motors_are_two_suspects_with_the_worst_first():
    told = heard(residuals(10, weak(3, 0.2)), residuals(30, weak(3, 0.2), weak(1, 0.3)))
    assert listed(told) == [("motor 1", 0.3), ("motor 3", 0.2)]
    assert [finding.time_s for finding in told.findings()] == [10, 30]


def test_a_lock_stays_one_when_the_network_later_takes_it_for_a_loss():
    stuck = Suspect("motor3", kind=Kind.LOCK, severity=0.8)
    assert listed(heard(residuals(10, stuck), network(13, weak(3, 0.4)))) == [("motor 3", 0.8)]


def test_a_list_replaces_the_one_before():
    assert listed(heard(residuals(10, weak(3)), residuals(11, weak(1)))) == [("motor 1", None)]


def test_a_network_sizes_a_lone_fault_and_not_one_of_two():
    assert listed(heard(residuals(10, weak(3, 0.2)), network(12, weak(3, 0.25)))) == [
        ("motor 3", 0.25)
    ]
    told = heard(residuals(10, weak(3, 0.2), weak(1, 0.3)), network(12, weak(3, 0.25)))
    assert listed(told) == [("motor 1", 0.3), ("motor 3", 0.2)]


def test_a_tie_stands_beside_a_sure_motor_until_it_is_broken():
    both = residuals(10, weak(1, 0.3), Suspect(candidates=("motor2", "motor4")))
    assert listed(heard(both)) == [("motor 1", 0.3), ("motor 2 or motor 4", None)]
    assert listed(heard(both, network(12, weak(4, 0.1)))) == [("motor 1", 0.3), ("motor 4", 0.1)]


@pytest.mark.parametrize("method", [network, commands])
def test_one_motor_and_later_another_are_two(method):
    assert listed(heard(method(10, weak(3)), method(30, weak(1)))) == [
        ("motor 3", None),
        ("motor 1", None),
    ]


def test_a_network_that_saw_the_first_fault_may_find_a_second():
    told = heard(residuals(10, weak(3, 0.2)), network(12, weak(3, 0.2)), network(30, weak(1, 0.1)))
    assert listed(told) == [("motor 3", 0.2), ("motor 1", 0.1)]


def test_a_sudden_fault_does_not_explain_what_came_long_before_it():
    early = commands(10, weak(2))
    assert listed(heard(early, residuals(40, weak(3, 0.5)))) == [
        ("motor 3", 0.5),
        ("motor 2", None),
    ]
    steady = residuals(40, weak(3, 0.5), code=Code.STEADY_RESIDUAL)
    assert listed(heard(early, steady)) == [("motor 3", 0.5)]


@pytest.mark.parametrize("later_s", [9, 11, 40])
@pytest.mark.parametrize(
    ("faults", "method"),
    [
        ([weak(3, 0.2)], commands),
        ([weak(3, 0.9)], network),
        ([weak(3)], network),
        ([weak(3, 0.2), weak(4, 0.2)], network),
        ([TWIST], network),
        ([TWIST], commands),
    ],
)
def test_what_the_listed_faults_explain_changes_nothing(faults, method, later_s):
    first = residuals(10, *faults)
    assert listed(heard(first, method(later_s, weak(2, 0.3)))) == listed(heard(first))


def test_the_motor_that_a_crash_drove_hardest_is_no_second_suspect():
    assert listed(heard(residuals(10, weak(3, 0.2)), upset(20, "motor2"))) == [("motor 3", 0.2)]


def test_a_yaw_imbalance_is_listed_after_a_motor():
    told = heard(residuals(10, TWIST), residuals(30, TWIST, weak(2)))
    assert listed(told) == [("motor 2", None), (Kind.YAW_IMBALANCE, None)]


@pytest.mark.parametrize("second", [weak(1), TWIST])
@pytest.mark.parametrize("second_s", [19.8, 20.5])
def test_what_showed_in_an_upset_never_joins_the_list(second, second_s):
    findings = [residuals(10, weak(3)), upset(20), residuals(second_s, weak(3), second)]
    told = heard(*sorted(findings, key=lambda finding: finding.time_s))
    told.cruising(22, is_on=True)
    assert told.admit(residuals(40, second, weak(3, 0.4)))
    assert listed(told) == [("motor 3", 0.4)]


def test_an_impact_keeps_the_motor_that_the_upset_named():
    impact = Finding(
        23, "rules", State.FAILURE, suspect=Suspect(kind=Kind.IMPACT), crash=upset(20).crash
    )
    assert listed(heard(upset(20, "motor2"), impact)) == [("motor 2", None)]
