import os

import pytest

from tools.companion_process import free_port

LOST = "Error: the output cannot be written: No space left on device\n"


@pytest.fixture
def full_disk():
    with open("/dev/full", "wb") as file:
        yield file


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as file:
        yield file


def ending(process):
    said = process.communicate()[1]
    return process.returncode, said


@pytest.mark.parametrize(("sink", "said"), [("full_disk", LOST), ("closed_pipe", "")])
def test_check_judges_every_file_and_writes_its_report(sink, said, request, start, folder):
    line = "check b.csv wreck.csv --profile p.json --report r.html"
    assert ending(start(line, stdout=request.getfixturevalue(sink))) == (5, said)
    assert "wreck.csv" in (folder / "r.html").read_text()


@pytest.mark.parametrize(
    ("line", "environment"),
    [
        ("check b.csv --profile p.json --json", {}),
        ("check b.csv", {"PYTHONUNBUFFERED": "1"}),
        ("--help", {"PYTHONIOENCODING": "ascii"}),
    ],
)
def test_output_lost_on_a_full_disk_is_an_error(line, environment, start, full_disk):
    assert ending(start(line, environment=environment, stdout=full_disk)) == (1, LOST)


def test_a_reader_that_left_is_no_error(start, closed_pipe):
    assert ending(start("check b.csv --profile p.json --json", stdout=closed_pipe)) == (0, "")


def test_a_failure_is_not_hidden_when_errors_cannot_be_written_either(start, full_disk):
    run = start("check absent.csv wreck.csv --profile p.json", stdout=full_disk, stderr=full_disk)
    assert run.wait() == 5


def test_a_command_that_prints_between_its_files_writes_them_all(start, folder, full_disk):
    run = start("simulate -o s.csv --flights 2 --in-air --duration 1", stdout=full_disk)
    assert ending(run) == (1, LOST)
    assert len(list(folder.glob("s-00[12].*"))) == 4


def test_the_companion_ends_when_its_pipe_is_closed(start, closed_pipe):
    run = start(f"companion udpin:127.0.0.1:{free_port()}", stdout=closed_pipe, stderr=closed_pipe)
    assert run.wait() == 1
