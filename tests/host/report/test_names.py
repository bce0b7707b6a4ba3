import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.report.html.privacy import public_name
from rotorwatch.report.names import flight_names, unique_names


@pytest.mark.parametrize(
    "names",
    [
        {"/ann/a/1.bin": "1.bin", "/ann/b/2.bin": "2.bin"},
        {"/ann/a/1.bin": "a/1.bin", "/ann/b/1.bin": "b/1.bin", "/ann/c/2.bin": "2.bin"},
        {"/ann/a/APM/LOGS/1.bin": "a/1.bin", "/ann/b/APM/LOGS/1.bin": "b/1.bin"},
        {"/home/ann/1.bin": "1.bin", "/media/card/1.bin": "card/1.bin"},
        {"/home/ann/1.bin": "1.bin (1)", "/home/bob/1.bin": "1.bin (2)"},
        {"/a/47.3977/1.bin": "1.bin (1)", "/a/47.4012/1.bin": "1.bin (2)"},
    ],
)
def test_only_the_folders_that_tell_files_apart_are_shown(names):
    assert unique_names(list(names), public_name) == names


@given(st.sets(st.lists(st.sampled_from(["a", "b", "home"]), min_size=1, max_size=4).map("/".join)))
def test_no_two_files_share_a_name(paths):
    assert len(set(unique_names([f"/{path}/log" for path in paths]).values())) == len(paths)


def test_the_flights_of_one_file_are_all_numbered():
    flights = [("a.bbl", 1), ("a.bbl", 2), ("b.bbl", 1)]
    assert flight_names(flights) == ["a.bbl, flight 1", "a.bbl, flight 2", "b.bbl"]
