import json
import shlex
from contextlib import closing
from pathlib import Path

from click.testing import CliRunner
from pymavlink import mavutil
from rich.console import Console

from rotorwatch.cli.main import main
from rotorwatch.companion.loop import CompanionOptions
from rotorwatch.monitor import check
from rotorwatch.report.companion_view import overview
from tools.bench.companion import sitl
from tools.companion_process import FarEnd, PtyEnd, companion_process, free_port, wait_until
from tools.companion_rig import Rig, stretch
from tools.emulator.ports import PseudoPort

UNIT = Path(__file__).parents[3] / "deploy" / "rotorwatch.service"


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_the_simulator_and_the_companion_over_udp(flights, tmp_path):
    port = free_port()
    with companion_process(
        tmp_path, f"udpin:127.0.0.1:{port}", "--profile", flights.profile
    ) as run:
        flown = invoke(
            *("simulate", "--mavlink", port, "--autopilot", "ardupilot", "--speed", 4, "--in-air"),
            *("--duration", 24, "--seed", 5, "--fault", "motor2", "--at", 14),
        )
        wait_until(lambda: any(line["state"] == "faulty" for line in run.lines))
        assert run.stop() == 0
    assert flown.exit_code == 0 and "Vehicle 1 flew 24 s" in flown.output
    findings = [line for line in run.lines if line["type"] == "finding"]
    assert {(line["vehicle"], line["actuator"]) for line in findings} == {(1, "motor2")}
    (result,) = check(*tmp_path.glob("rotorwatch-*.tlog"), flights.profile)
    assert (result.verdict, result.suspect.actuator) == ("faulty", "motor2")


def test_arducopter_s_own_flight_replayed_gives_what_check_gives(data_dir, tmp_path):
    row = sitl.measure("sitl/quad_quiet_motor4_loses100_hover.tlog", tmp_path)
    assert row["same_as_check"] and row["findings"] and "4 rear right" in row["first_text"]


def test_over_a_pty_a_slow_failure_command_holds_nothing_up(flights, tmp_path):
    port, got, gate = PseudoPort(tmp_path / "tty"), tmp_path / "got.json", tmp_path / "gate"
    port.plug()
    hook = (
        "cat >> got.json; echo noise; "
        "for n in $(seq 600); do test -e gate && break; sleep 0.1; done; exit 3"
    )
    options = ("--profile", flights.profile, "--on-failure", hook)
    with companion_process(tmp_path, f"{port.path},921600", *options) as run:
        far = FarEnd(PtyEnd(port), flights.crew(flights.DEAD))
        far.play(flights.aloft, speed=2)
        wait_until(lambda: got.exists() and got.read_text(), far.listen)
        wait_until(lambda: run.lines[-1].get("reason") == "no data", far.listen)
        gate.touch()
        wait_until(lambda: "ended with status 3" in run.errors, far.listen)
    port.unplug()
    finding = json.loads(got.read_text())
    assert (finding["vehicle"], finding["state"], finding["test"]) == (1, "failure", False)
    assert any(m.get_type() == "STATUSTEXT" and m.text.startswith("Land now") for _, m in far.heard)


def test_plain_pymavlink_hears_a_heartbeat_before_it_has_said_anything(tmp_path):
    place, beats = f"127.0.0.1:{free_port()}", []
    with (
        closing(mavutil.mavlink_connection(f"udpin:{place}")) as vehicle,
        companion_process(tmp_path, f"udpout:{place}", "--system-id", 9),
    ):
        wait_until(lambda: any(beats), lambda: beats.append(vehicle.recv_match(type="HEARTBEAT")))
    assert (beats[-1].get_srcSystem(), beats[-1].get_srcComponent()) == (9, 191)


def test_the_failure_command_can_be_tried_on_the_bench(tmp_path):
    got = tmp_path / "got.json"
    tried = invoke(
        "companion", "--try-on-failure", "--on-failure", f"cat > {shlex.quote(str(got))}"
    )
    assert tried.exit_code == 0
    assert json.loads(got.read_text())["test"] is True
    failed = invoke("companion", "--try-on-failure", "--on-failure", "exit 7")
    assert failed.exit_code == 1 and "status 7" in failed.output


def test_wrong_usage():
    assert invoke("companion").exit_code == 2
    assert invoke("companion", "--try-on-failure").exit_code == 2
    assert invoke("simulate").exit_code == 2


def test_the_live_view_names_the_suspect(flights):
    rig, terminal = Rig(CompanionOptions(flights.profile)), Console(width=120)
    with terminal.capture() as shown:
        terminal.print(overview(rig.companion))
        rig.fly(stretch(flights.aloft, 0, 900), flights.crew(flights.WEAK), step_s=0.5)
        terminal.print(overview(rig.companion))
    waiting, *_, row = shown.get().splitlines()
    assert "Waiting for a vehicle" in waiting
    assert all(part in row for part in ("FAULTY", "50 Hz", "fly home: motor 3, front left"))


def test_the_unit_starts_a_command_that_exists():
    settings = dict(line.split("=", 1) for line in UNIT.read_text().splitlines() if "=" in line)
    _, name, *arguments = shlex.split(settings["ExecStart"])
    companion = main.get_command(None, name)
    assert companion.make_context(name, arguments).params["connection"]
