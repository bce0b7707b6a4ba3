"""Hands a failure to the user's own program."""

import json
import subprocess
import sys
import threading
from collections.abc import Callable

from rotorwatch.companion.news import Alarm, Emergency, Notice
from rotorwatch.finding import Finding, Kind, State, Suspect
from rotorwatch.statement import Code


def hand_over(command: str, emergency: Emergency) -> str | None:
    """Run the command to its end, and say what went wrong, if anything did.

    It has no time limit and its own session, since a landing must not be cut short by a Ctrl-C
    that is meant for the monitor.
    """
    try:
        status = subprocess.run(
            command,
            shell=True,
            input=json.dumps(emergency.to_json()) + "\n",
            text=True,
            stdout=sys.__stderr__,
            start_new_session=True,
            check=False,
        ).returncode
    except OSError as error:
        return f"could not be started: {error.strerror}"
    return f"ended with status {status}" if status else None


def hand_over_meanwhile(command: str, emergency: Emergency, tell: Callable[[Notice], None]) -> None:
    def work() -> None:
        outcome = hand_over(command, emergency) or "has finished"
        tell(Notice(f"The --on-failure command {outcome}.", emergency.cause.vehicle))

    threading.Thread(target=work, daemon=True).start()


def made_up_emergency(vehicle: int) -> Emergency:
    suspect = Suspect("motor3", "front left", Kind.EFFICIENCY_LOSS, 0.6)
    finding = Finding(0.0, "rules", State.FAILURE, Code.BENCH_TEST(), suspect)
    return Emergency(Alarm(vehicle, "autopilot", finding), (suspect,), is_test=True)
