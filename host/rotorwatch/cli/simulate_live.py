"""`rotorwatch simulate --mavlink`: the flight as live telemetry."""

import functools
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Literal

import click

from rotorwatch.report.wording import printable
from rotorwatch.sim import Run, Scenario, Simulation
from rotorwatch.sim.autopilot_settings import Px4Wiring

_DEFAULT_PORT = "14550"
_SLICE_S = 0.02
_HANDLED_MESSAGES = ("COMMAND_LONG", "PARAM_REQUEST_READ", "PARAM_REQUEST_LIST", "STATUSTEXT")

_OPTIONS = (
    click.option(
        "--mavlink",
        is_flag=False,
        flag_value=_DEFAULT_PORT,
        metavar="[PORT|CONNECTION]",
        help=f"Fly live, sending to this UDP port on 127.0.0.1 ({_DEFAULT_PORT} if none is named).",
    ),
    click.option(
        "--autopilot",
        type=click.Choice(["px4", "ardupilot"], case_sensitive=False),
        default="px4",
        show_default=True,
        help="Whose messages and parameters --mavlink sends.",
    ),
    click.option(
        "--speed",
        type=click.IntRange(1, 50),
        default=1,
        metavar="TIMES",
        help="Fly --mavlink faster than real time.",
    ),
)


@dataclass(frozen=True)
class Broadcast:
    connection: str
    flavour: Literal["px4", "ardupilot"]
    speed: int

    def fly(self, scenario: Scenario) -> Run:
        """Show what a ground station would, and give the flight's last stretch."""
        # pymavlink is slow to import, and writing a file has no use for it.
        from rotorwatch.companion.links import open_link
        from rotorwatch.companion.peers import Peers
        from rotorwatch.sim.telemetry import Autopilot

        airframe, count = scenario.aircraft.airframe, len(scenario.aircraft)
        wiring = Px4Wiring("dshot" if scenario.esc_telemetry else "pwm")
        autopilots = [Autopilot(airframe, n + 1, self.flavour, wiring=wiring) for n in range(count)]
        simulation = Simulation(scenario)
        with closing(open_link(self.connection)) as link:
            click.echo(f"Flying on {self.connection} for {scenario.duration_s:g} s. Ctrl-C stops.")
            peers, due_s = Peers(link), time.monotonic()
            while not simulation.finished:
                for _, packet in peers.receive(time.monotonic()):
                    if packet.kind not in _HANDLED_MESSAGES:
                        continue
                    message = packet.decode()
                    if packet.kind == "STATUSTEXT":
                        prefix = f"{simulation.time_s:7.1f} s  vehicle {packet.system}"
                        click.echo(f"{prefix}  {printable(message.text)}")
                    for reply in (each for a in autopilots for each in a.answer(message)):
                        peers.send(reply)
                run = simulation.advance(_SLICE_S * self.speed)
                # After a stall it catches up by a few slices at most, so as not to flood the link.
                due_s = max(due_s + _SLICE_S, time.monotonic() - 10 * _SLICE_S)
                time.sleep(max(0.0, due_s - time.monotonic()))
                for vehicle, autopilot in enumerate(autopilots):
                    if data := b"".join(content for _, content in autopilot.stream(run, vehicle)):
                        peers.send(data)
        return run


def with_broadcast(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass `broadcast`, which is None without --mavlink."""

    @functools.wraps(command)
    def with_options(mavlink: str | None, autopilot: Any, speed: int, **given: Any) -> None:
        if mavlink is not None and mavlink.isdecimal():
            mavlink = f"udpout:127.0.0.1:{mavlink}"
        command(broadcast=Broadcast(mavlink, autopilot, speed) if mavlink else None, **given)

    for option in reversed(_OPTIONS):
        with_options = option(with_options)
    return with_options
