"""`rotorwatch simulate`: simulated flights as Rotorwatch's CSV, with the truth beside them."""

import json
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import click

from rotorwatch.airframe import Airframe
from rotorwatch.cli.batch_options import cluster_option, with_progress
from rotorwatch.cli.csv_output import refuse_existing, with_optional_csv_output
from rotorwatch.cli.options import FiniteNumber
from rotorwatch.cli.simulate_live import Broadcast, with_broadcast
from rotorwatch.cli.simulate_options import with_scenario
from rotorwatch.errors import FileError
from rotorwatch.files import atomic_path
from rotorwatch.finding import Kind, Suspect
from rotorwatch.fleet.simulating import fly
from rotorwatch.flight import Flight, Origin
from rotorwatch.logs.csv_writer import write_csv
from rotorwatch.sim import (
    ESC_SIGNALS,
    STEP_HZ,
    Fault,
    Imu,
    Multirotors,
    Run,
    Scenario,
    draw_structure,
    shaken,
)
from rotorwatch.sim.truth_file import truth_to_json

_MAX_ROWS = 2_000_000
# Made up, so that the logs of a formation share a clock and an origin.
_START = datetime(2025, 1, 1, 12, tzinfo=UTC)
_ORIGIN = Origin(latitude_deg=45.0, longitude_deg=-30.0, altitude_m=0.0)


@click.command("simulate")
@with_optional_csv_output
@click.option(
    "--rate",
    "rate_hz",
    type=click.Choice([100, 50, 25, 20, 10, 5]),
    default=STEP_HZ,
    show_default=True,
    help="Rows a second.",
)
@click.option(
    "--imu-rate",
    "imu_hz",
    type=click.IntRange(100, 4000),
    metavar="HZ",
    help="Log a multirotor's IMU at this rate, with each rotor's own vibration.",
)
@click.option(
    "--imu-filter",
    "filter_hz",
    type=FiniteNumber(5, 2000),
    metavar="HZ",
    help="With --imu-rate: a low-pass filter before the log.",
)
@click.option(
    "--flights",
    type=click.IntRange(1, 100_000),
    default=1,
    metavar="N",
    help="Fly it N times, each with the next seed, to FILE-001.csv and so on.",
)
@cluster_option
@with_broadcast
@with_scenario
def command(
    output: Path | None,
    rate_hz: int,
    imu_hz: int | None,
    filter_hz: float | None,
    flights: int,
    cluster: str | None,
    broadcast: Broadcast | None,
    scenario: Scenario,
    name: str,
) -> None:
    """Fly a simulated aircraft or formation, healthy, disturbed or with faults.

    The truth goes to FILE.truth.json, and a formation's logs to FILE-01.csv and so on.
    """
    if broadcast and (cluster or flights > 1):
        raise click.UsageError("--flights and --cluster write files, and do not go with --mavlink")
    imu = _imu(imu_hz, filter_hz, scenario, is_live=broadcast is not None)
    if broadcast and not output:
        run = broadcast.fly(scenario)
        for vehicle in range(len(run)):
            click.echo(f"Vehicle {vehicle + 1} flew {_describe_flight(run, vehicle)}.")
        return
    if broadcast or not output:
        raise click.UsageError("give either -o FILE.csv, or --mavlink to fly it live")
    count = len(scenario.aircraft)
    if count * scenario.duration_s * (imu_hz or rate_hz) > _MAX_ROWS:
        raise click.UsageError(
            f"that makes more than {_MAX_ROWS:,} rows in all; lower --duration or --rate"
        )
    if not output.parent.is_dir():
        raise FileError(output, "cannot be written: its folder does not exist")
    files = [
        (_numbered(flight, count, 2), flight.with_suffix(".truth.json"))
        for flight in _numbered(output, flights, 3)
    ]
    refuse_existing(path for logs, truth in files for path in (*logs, truth))
    # Rotor vibration is synthesised from the rotor speeds, so those are needed at every step.
    flown = (replace(scenario, esc_telemetry=True), STEP_HZ) if imu else (scenario, rate_hz)
    runs = with_progress(fly(*flown, flights, cluster), flights, "flights", least=1)
    for run, (logs, truth) in zip(runs, files, strict=True):
        _write(run, _as_logged(run, scenario, name, rate_hz, imu), logs, truth)


def _imu(
    rate_hz: int | None, filter_hz: float | None, scenario: Scenario, *, is_live: bool
) -> Imu | None:
    if rate_hz is None:
        kinds = {fault.kind for faults in scenario.all_faults for fault in faults}
        if filter_hz or Kind.IMBALANCE in kinds:
            raise click.UsageError("an imbalance or --imu-filter needs --imu-rate, such as 400")
        return None
    if is_live or not isinstance(scenario.aircraft, Multirotors):
        raise click.UsageError("--imu-rate is for a multirotor's file; not a plane, nor --mavlink")
    return Imu(rate_hz, filter_hz)


def _as_logged(
    run: Run, requested: Scenario, name: str, rate_hz: int, imu: Imu | None
) -> Iterator[Flight]:
    for vehicle in range(len(run)):
        if imu and isinstance(requested.aircraft, Multirotors):
            structure = draw_structure(requested.aircraft, zlib.crc32(name.encode()))
            without = () if requested.esc_telemetry else ESC_SIGNALS
            slower = run.flight(vehicle, without, dict.fromkeys(run.signals, rate_hz))
            flight = shaken(run, vehicle, structure, imu, beside=slower)
        else:
            flight = run.flight(vehicle)
        info = replace(flight.info, aircraft=name)
        if run.scenario.formation:
            info = replace(info, utc_start=_START, origin=_ORIGIN)
        yield replace(flight, info=info)


def _numbered(path: Path, count: int, digits: int) -> list[Path]:
    numbered = [path.with_stem(f"{path.stem}-{n + 1:0{digits}}") for n in range(count)]
    return numbered if count > 1 else [path]


def _write(run: Run, flights: Iterable[Flight], logs: list[Path], truth: Path) -> None:
    for vehicle, (flight, path) in enumerate(zip(flights, logs, strict=True)):
        write_csv(flight, path)
        click.echo(f"Wrote {path}: {_describe_flight(run, vehicle)}.")
    with atomic_path(truth, replace=False) as scratch:
        record = truth_to_json(run, [path.name for path in logs])
        scratch.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    click.echo(f"Wrote {truth}.")


def _describe_flight(run: Run, vehicle: int) -> str:
    aircraft, duration_s = run.scenario.aircraft, run.scenario.duration_s
    faults = run.truth.all_faults[vehicle]
    health = "; ".join(_describe_fault(fault, aircraft.airframe) for fault in faults) or "healthy"
    if run.scenario.disturbances and (disturbance := run.scenario.disturbances[vehicle]):
        health += f"; {disturbance.name.replace('_', ' ')}"
        if (start_s := getattr(disturbance, "start_s", None)) is not None:
            health += f" at {start_s:g} s"
    if (lost_s := run.truth.lost_control_s[vehicle]) <= duration_s:
        health += f"; control lost at {lost_s:.1f} s"
    mass_kg = aircraft.mass_kg[vehicle]
    return f"{duration_s:g} s of a {mass_kg:.2g} kg {aircraft.airframe.name}; {health}"


def _describe_fault(fault: Fault, airframe: Airframe) -> str:
    part = Suspect(fault.actuator, airframe.position_of(fault.actuator))
    if airframe.kind == "plane":
        words = f"{fault.actuator} with {fault.kind} of {fault.severity:g}"
    elif isinstance(fault.kind, Kind):
        words = replace(part, kind=fault.kind, severity=fault.severity).describe()
    else:
        words = f"{part.describe()}, twisted by {fault.severity:g}°"
    return f"{words}, from {fault.start_s:g} s"
