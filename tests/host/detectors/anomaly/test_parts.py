import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.signal import lfilter

from rotorwatch.airframe import Edge, built_in_airframes, load_airframe
from rotorwatch.detectors.anomaly import spot
from rotorwatch.detectors.anomaly.features import FEATURES, information_gain, window_features
from rotorwatch.detectors.anomaly.graph import SignedGraph
from rotorwatch.detectors.anomaly.hbos import Hbos, fit_edges
from rotorwatch.detectors.signals.windows import Difference, Lag, Past, Streak

RNG = np.random.default_rng


def test_features_of_a_sine_are_the_textbook_ones():
    sine = 2 * np.sin(np.linspace(0, 2 * np.pi, 1000, endpoint=False))
    expected = {
        "mean": 0,
        "rms": np.sqrt(2),
        "peak": 2,
        "peak_to_peak": 4,
        "shape_factor": np.pi / np.sqrt(8),
        "kurtosis": 1.5,
        "crest_factor": np.sqrt(2),
    }
    assert dict(zip(FEATURES, window_features(sine), strict=True)) == pytest.approx(
        expected, abs=1e-4
    )


def test_features_of_a_flat_window_are_finite():
    assert np.isfinite(window_features(np.zeros((2, 10)))).all()


def test_information_gain_is_one_bit_for_a_perfect_feature_and_none_for_noise():
    labels, noise = np.repeat([0, 1], 2000), RNG(0).random(4000)
    assert information_gain(labels + 0.5 * noise, labels) == pytest.approx(1)
    assert information_gain(noise, labels) < 0.01


def test_hbos_scores_the_log_of_inverse_height():
    edges = [[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 13]]
    assert Hbos(edges).score(np.array([[0.5], [11.0]])) == pytest.approx([0, np.log(4)])


def test_hbos_keeps_growing_past_the_healthy_range():
    hbos, rows = Hbos(fit_edges(RNG(1).standard_normal((2000, 24)))), np.zeros((4, 24))
    rows[:, 0] = (0, 6, 1e3, 1e6)
    assert (np.diff(hbos.score(rows)) > 3).all()


def test_hbos_keeps_ties_in_one_bin():
    values = np.concatenate((np.zeros(600), RNG(2).uniform(1, 2, 400)))
    hbos = Hbos(fit_edges(np.column_stack((values, np.ones(1000)))))
    tied, far = hbos.score(np.array([[0.0, 1.0], [9.0, 1.0]]))
    assert tied == pytest.approx(0)
    assert 3 < far < np.inf


@pytest.mark.parametrize("gamma", [-0.3, 0.0, 0.3])
def test_the_pareto_fit_is_scipys(gamma):
    excesses = stats.genpareto.rvs(gamma, scale=2, size=1000, random_state=3)
    shape, _, scale = stats.genpareto.fit(excesses, floc=0)
    assert spot.fit_pareto(excesses) == pytest.approx((shape, scale), abs=0.01)


def test_the_threshold_finds_each_tails_own_quantile():
    law = stats.gumbel_r()
    values = law.rvs(100_000, random_state=4)
    thresholds = -spot.threshold(-values, 1e-4), spot.threshold(values, 1e-4)
    assert thresholds == pytest.approx(law.ppf([1e-4, 1 - 1e-4]), rel=0.06)


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=300))
def test_a_threshold_is_finite_and_above_the_median(values):
    assert np.median(values) <= spot.threshold(np.array(values), 1e-3) < np.inf


@pytest.mark.parametrize(
    ("motor", "roll", "pitch", "yaw"),
    [("motor1", 1, -1, -1), ("motor2", -1, 1, -1), ("motor3", -1, -1, 1), ("motor4", 1, 1, 1)],
)
def test_the_graph_from_the_mixer_blames_the_motor_that_physics_does(motor, roll, pitch, yaw):
    graph = SignedGraph.of(load_airframe("quad-x"))
    assert graph.suspects({"lift": -1, "roll": roll, "pitch": pitch, "yaw": yaw}) == [(motor, -1)]


def test_the_graph_names_both_where_it_cannot_tell():
    graph = SignedGraph.of(load_airframe("quad-x"))
    assert graph.suspects({"roll": 1, "pitch": -1}) == [("motor1", -1), ("motor2", 1)]


@pytest.mark.parametrize("name", built_in_airframes())
def test_every_airframe_has_three_layers_with_the_actuators_first(name):
    airframe = load_airframe(name)
    layers = SignedGraph.of(airframe).layers
    assert len(layers) == 3
    assert layers[0] == list(airframe.motor_names) or "aileron" in layers[0]


def test_the_nodes_of_a_loop_share_a_layer():
    edges = [Edge(cause=a, effect=b, sign=1) for a, b in ("ab", "bc", "cb", "cd")]
    assert SignedGraph(edges).layers == [["a"], ["b", "c"], ["d"]]


def test_a_path_passes_through_an_unseen_node_and_stops_at_a_quiet_one():
    graph = SignedGraph.of(load_airframe("plane"))
    assert [edge.effect for edge in graph.path("elevator", -1, {"nose": -1})] == ["pitch", "nose"]
    assert graph.path("elevator", -1, {"pitch": 0, "nose": -1}) == []


@given(st.lists(st.integers(1, 99), unique=True, max_size=12).map(sorted))
def test_filters_do_not_care_how_the_stream_is_cut(cuts):
    values = RNG(5).standard_normal((2, 100))

    def filtered(pieces):
        lag, difference, past, streak = Lag(0.05, 100, 2.5), Difference(), Past(20), Streak()
        return np.hstack(
            [
                np.vstack((lag(p), difference(p), past.extend(p).mean(7, ago=5), streak(p > -1)))
                for p in pieces
            ]
        )

    np.testing.assert_allclose(
        filtered(np.split(values, cuts, axis=1)), filtered([values]), atol=1e-12
    )


@pytest.mark.parametrize(
    ("lag_s", "delay_ticks"), [(1e-4, 0.0), (0.05, 1.0), (0.05, 2.25), (20.0, 0.0)]
)
def test_a_lag_is_scipy_s_filter_however_long_it_runs(lag_s, delay_ticks):
    values = np.hstack((np.zeros((2, 1)), 1e4 * RNG(6).standard_normal((2, 9000))))
    keep, later = lag_s / (lag_s + 0.01), delay_ticks % 1
    taps = np.array([0] * int(delay_ticks) + [1 - later, later]) * (1 - keep)
    lag = Lag(lag_s, 100, delay_ticks)
    ours = np.hstack([lag(part) for part in np.split(values, [1, 2, 777], axis=1)])
    np.testing.assert_allclose(ours, lfilter(taps, [1, -keep], values), atol=1e-8)


def test_a_lag_starts_settled():
    np.testing.assert_allclose(Lag(0.05, 100, 2.5)(np.full((1, 9), 3.0)), 3.0)
