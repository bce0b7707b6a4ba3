import json

import pytest
from click.testing import CliRunner

from rotorwatch.cli.main import main
from rotorwatch.logs import read_log


@pytest.fixture
def simulate(tmp_path):
    def run(options, name="f.csv"):
        return CliRunner().invoke(main, ["simulate", "-o", str(tmp_path / name), *options.split()])

    return run


def test_it_writes_a_log_that_reads_back_with_its_truth(simulate, tmp_path):
    result = simulate("--duration 25 --fault motor3 --severity 0.25 --at 8")
    assert "motor 3, front left, about 25% weak, from 8 s" in result.output
    [flight] = read_log(tmp_path / "f.csv")
    assert flight.info.airframe.name == "quad-x"
    assert flight.rates_hz["gx_rads"] == pytest.approx(100)
    weak, opposite = (flight.signals[name].between(9, 15).values for name in ("motor3", "motor4"))
    assert weak.mean() > 1.1 * opposite.mean()
    [truth] = json.loads((tmp_path / "f.truth.json").read_text())["vehicles"]
    assert (truth["fault"]["kind"], truth["onset_s"]) == ("efficiency_loss", 8)
    assert truth["lost_control_s"] is None
    [[up_s, down_s]] = truth["airborne_s"]
    assert 3 < up_s < 5 and 15 < down_s < 23


def test_several_faults_and_a_disturbance_reach_the_truth(simulate, tmp_path):
    result = simulate(
        "--in-air --duration 3 --disturbance parcel --ramp 0 --fault motor1 --kind twist --at 2 "
        "--fault motor3 --kind efficiency_loss --at 1"
    )
    assert "30% weak, from 1 s; motor 1, front right, twisted by 8°, from 2 s" in result.output
    assert "parcel at 1.2 s" in result.output
    [truth] = json.loads((tmp_path / "f.truth.json").read_text())["vehicles"]
    assert truth["faults"][0] == {**truth["fault"], "onset_s": truth["onset_s"]}
    assert [(f["kind"], f["onset_s"]) for f in truth["faults"]] == [
        ("efficiency_loss", 1),
        ("twist", None),
    ]
    assert truth["disturbance"]["name"] == "parcel"
    assert 0.1 <= truth["disturbance"]["mass_share"] <= 0.3


def test_a_formation_gets_a_log_each_on_one_clock(simulate, tmp_path):
    simulate("--in-air --duration 1 --rate 20 --formation 5 --fault motor1 --faulty-vehicle 4")
    vehicles = json.loads((tmp_path / "f.truth.json").read_text())["vehicles"]
    assert [vehicle["file"] for vehicle in vehicles if vehicle["fault"]] == ["f-04.csv"]
    infos = [read_log(tmp_path / vehicle["file"])[0].info for vehicle in vehicles]
    assert len({(info.utc_start, info.origin) for info in infos}) == 1
    assert infos[0].origin is not None


@pytest.mark.parametrize("taken", ["f.csv", "f.truth.json"])
def test_it_replaces_no_file(simulate, tmp_path, taken):
    (tmp_path / taken).write_text("mine")
    assert "already exists" in simulate("").output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--fault motor5", "has no 'motor5'"),
        ("--fault motor1 --kind loose", "cannot have the fault loose"),
        ("--fault motor1 --severity 30", "from 0 to 1"),
        ("--fault motor1 --severity nan", "from 0 to 1"),
        ("--fault motor1 --at 60", "not within the flight"),
        ("--fault motor1 --faulty-vehicle 2", "at most 1"),
        ("--fault motor1 --fault motor1", "an actuator of its own"),
        ("--fault motor1 --at 1 --at 2", "--at once, or once for each"),
        ("--airframe plane --fault engine --kind twist", "cannot have the fault twist"),
        ("--disturbance-at 5", "needs a --disturbance"),
        ("--disturbance tether --disturbance-at 60", "not within the flight"),
        ("--disturbance tired_pack --disturbance-at 5", "there from the start"),
        ("--disturbance own_wash --disturbance-at 5", "18 s or later"),
        ("--disturbance tether --formation 5", "flies alone"),
        ("--disturbance arm_weight --airframe plane", "only a multirotor"),
        ("--severity 0.2", "--fault"),
        ("--duration 10", "--in-air"),
        ("--duration 100000", "rows"),
        ("--wind nan", "finite"),
        ("--airframe plane --formation 5", "only multirotors"),
        ("--airframe plane --mass 0.2", "at least 1 kg"),
        ("--airframe plane --payload 0.1 0 0", "only a multirotor"),
    ],
)
def test_what_cannot_be_flown_is_refused_with_its_cause(simulate, tmp_path, options, cause):
    result = simulate(options)
    assert result.exit_code != 0
    assert cause in result.output
    assert not list(tmp_path.iterdir())
