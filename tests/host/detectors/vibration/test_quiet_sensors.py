"""A filtered or softly mounted sensor is not a parked aircraft."""

from dataclasses import replace

import numpy as np
import pytest

from rotorwatch.errors import CannotCalibrate
from rotorwatch.flight import ACCEL, GYRO, RAW_GYRO, FlightInfo, Signal
from rotorwatch.logs import read_log, write_csv
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge
from rotorwatch.statement import Code
from tools.bench.field.cache import flights_of
from tools.bench.vibration import accuracy, field_logs, flights, parity
from tools.bench.vibration.flights import VIBRATION_ALONE as ALONE
from tools.synthetic_imu import hop, piloted, recording, stretch

FOAM = 0.12  # of the vibration passes, which leaves less than a parked aircraft may show
GROUND = stretch(3, 0, seed=1)


@pytest.fixture(scope="module")
def soft():
    return calibrate([hop(FOAM)], ALONE)


def test_on_foam_it_takes_off_and_lands(soft):
    result = judge(hop(FOAM, seed=3), soft.profile, ALONE)
    assert [span.state for span in result.spans] == ["unknown", "ground", "normal", "ground"]
    assert "very quiet" in str(soft.learnt["vibration"])


def test_on_foam_a_chip_is_an_alarm_and_a_short_burst_is_not(soft):
    def verdict(rough_s):
        rough, smooth = stretch(rough_s, 4 * FOAM), stretch(5, FOAM)
        return judge(recording(GROUND, smooth, rough, smooth), soft.profile, ALONE).verdict

    assert [verdict(0.7), verdict(2)] == ["normal", "faulty"]


def test_knocks_on_the_bench_are_no_faint_flight():
    knocked = [stretch(0.3, FOAM, seed=seed) if seed % 2 else stretch(0.5, 0) for seed in range(80)]
    with pytest.raises(CannotCalibrate, match="never airborne"):
        calibrate([recording(GROUND, *knocked)], ALONE)


def test_long_faint_idling_is_not_learnt_in_place_of_loud_flight():
    idled = recording(GROUND, stretch(40, FOAM), stretch(14, 1), GROUND)
    own, usual = (calibrate([f], ALONE).profile.section("vibration", None) for f in (idled, hop()))
    assert own["healthy"] == pytest.approx(usual["healthy"], abs=8)


def test_punches_are_not_learnt_in_place_of_faint_flight(soft):
    legs = [stretch(1, 3.2 * FOAM) if leg % 2 else stretch(5, FOAM) for leg in range(12)]
    turning = np.concatenate(legs) + 0.5 * np.eye(6)[5]
    profile = calibrate([recording(GROUND, turning, GROUND)], ALONE).profile
    own, usual = (each.section("vibration", None) for each in (profile, soft.profile))
    assert own["healthy"] == pytest.approx(usual["healthy"], abs=24)


def racer(imbalance=1.0, *, filtered=False, debug=False, seed=0):
    """Its accelerometer is filtered down to noise, and its gyro's filters pass a fifth."""
    raw = recording(stretch(16, imbalance * 4, seed=seed))
    gyro = recording(stretch(16, imbalance * 0.8, seed=seed)) if filtered else raw
    signals = {name: recording(stretch(16, 0)).signals[name] for name in ACCEL}
    signals |= {name: gyro.signals[name] for name in GYRO}
    if debug:
        signals |= {name: raw.signals[axis] for name, axis in zip(RAW_GYRO, GYRO, strict=True)}
    info = FlightInfo(source="autopilot", autopilot="betaflight", gyro_filtered=filtered)
    return piloted(replace(raw, signals=signals), np.array([0.3]), info)


def without(flight, names):
    return replace(flight, signals={n: s for n, s in flight.signals.items() if n not in names})


@pytest.mark.parametrize("absent", [(), ACCEL])
def test_betaflight_is_judged_by_its_gyro(absent):
    profile = calibrate([without(racer(), absent)], ALONE).profile
    checked = [without(racer(imbalance, seed=1), absent) for imbalance in (1, 3)]
    assert [judge(flight, profile, ALONE).verdict for flight in checked] == ["normal", "faulty"]


def test_a_filtered_or_missing_gyro_names_its_setting():
    assert "GYRO_SCALED" in str(calibrate([racer(filtered=True)], ALONE).learnt["vibration"])
    with pytest.raises(CannotCalibrate, match="blackbox_disable_gyro = OFF"):
        calibrate([without(racer(), GYRO)], ALONE)


@pytest.mark.parametrize(
    ("taught", "checked", "said"),
    [
        ({"filtered": True}, {}, "calibrate again"),
        ({"filtered": True}, {"filtered": True, "debug": True}, "Like the healthy profile"),
        ({"filtered": True, "debug": True}, {}, "Like the healthy profile"),
        ({"filtered": True, "debug": True}, {"filtered": True}, "GYRO_SCALED"),
    ],
)
def test_a_change_of_the_gyros_logging_is_no_alarm_and_no_cover(taught, checked, said, tmp_path):
    profile = calibrate([racer(**taught)], ALONE).profile
    write_csv(racer(seed=1, **checked), tmp_path / "converted.csv")
    assert said in judge(read_log(tmp_path / "converted.csv")[0], profile, ALONE).reason


def behind(filters, imbalance=1.0, **logged):
    flight = racer(imbalance, filtered=True, **logged)
    return replace(flight, info=replace(flight.info, imu_filters=filters))


@pytest.mark.parametrize(("cutoff_hz", "passes"), [(100, 1.0), (500, 3.0)])
def test_other_gyro_filters_neither_hide_damage_nor_pass_for_it(cutoff_hz, passes, tmp_path):
    taught, tuned = "gyro_lpf1_static_hz:250", f"gyro_lpf1_static_hz:{cutoff_hz}"
    profile = calibrate([behind(taught)], ALONE).profile
    write_csv(behind(tuned, passes, seed=1), tmp_path / "converted.csv")
    result = judge(read_log(tmp_path / "converted.csv")[0], profile, ALONE)
    assert result.verdict == "unknown" and f"was 250, and is {cutoff_hz}" in result.reason
    with pytest.raises(CannotCalibrate, match="differ in the IMU's filters"):
        calibrate([behind(tuned)], ALONE, previous=profile)


@pytest.mark.parametrize(
    ("added", "verdict"),
    [
        ("INS_HNTC3_ENABLE:0 INS_HNTC3_FREQ:80", "normal"),
        ("IMU_GYRO_DNF_EN:0 IMU_GYRO_NF1_BW:20 IMU_GYRO_NF1_FRQ:0", "normal"),
        ("INS_HNTC3_ENABLE:1 INS_HNTC3_FREQ:0", "unknown"),
    ],
)
def test_a_new_firmwares_notch_counts_only_if_it_is_on(added, verdict):
    profile = calibrate([behind("INS_GYRO_FILTER:20")], ALONE).profile
    assert judge(behind(f"INS_GYRO_FILTER:20 {added}", seed=1), profile, ALONE).verdict == verdict


def test_filters_do_not_matter_to_the_unfiltered_gyro_or_a_profile_that_knows_none():
    for taught, debug in (("gyro_lpf1_static_hz:250", True), (None, False)):
        profile = calibrate([behind(taught, debug=debug)], ALONE).profile
        tuned = behind("gyro_lpf1_static_hz:100", debug=debug, seed=1)
        assert judge(tuned, profile, ALONE).verdict == "normal"


@pytest.mark.parametrize(
    ("log", "setting"),
    [
        ("field/bf_hailey/btfl_002.bbl", "gyro_lpf1_dyn_hz:250/500"),
        ("betaflight/btfl_002.bbl", "dyn_notch_on:1"),
        ("field/bf_vlad/btfl_004.bbl", "gyro_hardware_lpf:0"),
        ("ardupilot/log171.bin", "INS_GYRO_FILTER:20"),
        ("px4/ekf_failure.ulg", "none"),
    ],
)
@pytest.mark.usefixtures("data_dir")
def test_a_log_states_the_filters_that_its_imu_has_passed(log, setting):
    assert setting in flights_of(log)[0].info.imu_filters.split()


@pytest.mark.usefixtures("data_dir")
class TestRealFlights:
    @pytest.mark.parametrize("aircraft", [*field_logs.FILTERED, "bf_gecko"])
    def test_a_filtered_imu_is_learnt_and_raises_no_false_alarm(self, aircraft):
        (row,) = field_logs.each_in_turn(aircraft, at_most=1)
        assert (row["learnt"], row["false_alarms"]) == ("vibration", 0)
        assert row["normal"] >= 0.9 * row["healthy"] > 0

    def test_every_betaflight_aircraft_is_learnt(self):
        rows = field_logs.betaflight()
        assert len(rows) == 7
        assert {row["verdict"] for row in rows} == {"normal"}
        unfiltered = [row["log"].split("/")[-2] for row in rows if row["gyro"] == "unfiltered"]
        assert unfiltered == ["betaflight", "bf_ricardo", "bf_vlad"]

    def test_a_tone_planted_in_a_racers_gyro_is_found(self):
        (flight,) = flights_of("betaflight/LOG00037.BFL")
        signals = dict(flight.signals)
        for name in RAW_GYRO:
            time_s, values = signals[name].time_s, signals[name].values
            signals[name] = Signal(time_s, values + 0.2 * np.sin(1100 * time_s) * (time_s > 9))
        profile = calibrate([flight], ALONE).profile
        (finding,) = judge(replace(flight, signals=signals), profile, ALONE).findings
        assert finding.code is Code.PAST_YELLOW and 9 < finding.time_s < 11

    def test_on_foam_board_and_host_agree_and_are_right(self):
        assert all(row["right"] for row in accuracy.on_foam("tii", 0.1))
        taught, flown = (
            flights.on_foam(flights.flight(f"tii/{name}.csv"), 0.1)
            for name in ("healthy_a", "one_broken")
        )
        section = calibrate([taught], ALONE).profile.section("vibration", None)
        figures = parity.compare(flown, section, (1000,))
        assert section["hum"]
        assert (figures["states_that_differ"], figures["worst_state"]) == (0, "faulty")
