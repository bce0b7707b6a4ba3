"""`rotorwatch demo`."""

from dataclasses import replace
from pathlib import Path

import click

from rotorwatch.detectors import vibration
from rotorwatch.errors import writing
from rotorwatch.finding import actuator_in_words
from rotorwatch.flight import ACCEL, GYRO
from rotorwatch.logs import write_csv
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import judge
from rotorwatch.profile import save_profile
from rotorwatch.report.demo_view import play
from rotorwatch.report.html import Report, flight_section_of
from rotorwatch.report.terminal import console, result_view
from rotorwatch.sim.demo_flight import CHIPS, demo_flights

_NEXT = """Open its report in a browser: {report}

Try next:
  rotorwatch check {healthy} {damaged} --profile {profile}
  rotorwatch check YOUR_LOG                            any PX4, ArduPilot or Betaflight log
  rotorwatch calibrate HEALTHY_LOG -o my-drone.json    then check with --profile my-drone.json
To build the board, read docs/build-a-board.md."""


@click.command("demo")
@click.option(
    "-o",
    "--output",
    default="rotorwatch-demo",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the demo's files.",
)
def command(output: Path) -> None:
    """Watch a simulated quad chip one propeller and then another, as the board's LEDs see it."""
    terminal = console()
    with writing(output, "cannot be made: {}"):
        output.mkdir(parents=True, exist_ok=True)
    paths = {name: output / f"demo-{name}.csv" for name in ("healthy", "damaged")}
    paths["profile"] = output / "demo-profile.json"
    paths["report"] = output / "demo-report.html"
    report = Report(paths["report"])

    terminal.print("Simulating a quad, and learning its profile from one healthy flight...")
    healthy, damaged = demo_flights()
    profile = calibrate([healthy], aircraft="demo").profile
    write_csv(healthy, paths["healthy"], replace=True)
    write_csv(damaged, paths["damaged"], replace=True)
    save_profile(profile, paths["profile"])

    terminal.print("Its next flight, through the firmware's own decision code:\n")
    sensor_alone = replace(damaged, signals={name: damaged.signals[name] for name in ACCEL + GYRO})
    chips = [
        (chip.time_s, f"the propeller of {actuator_in_words(chip.motor)} chips") for chip in CHIPS
    ]
    play(judge(sensor_alone, profile, Options(methods=(vibration,))), chips, terminal)

    terminal.print("What `rotorwatch check` makes of its log, motor commands and all:\n")
    result = replace(judge(damaged, profile, keep_traces=True), file=str(paths["damaged"]))
    terminal.print(result_view(result, terminal), end="\n\n")
    report.add(flight_section_of(damaged, result))
    report.write()
    terminal.print(_NEXT.format(**paths))
