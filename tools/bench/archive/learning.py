"""An archive's profiles, with the choices that the command only prints."""

from collections.abc import Sequence
from pathlib import Path

from rotorwatch.fleet.archive import Aircraft, Sortie, by_aircraft, summarise
from rotorwatch.fleet.batch import CheckSettings, check_logs
from rotorwatch.fleet.choosing import FlightSelection, ProfileLearner
from rotorwatch.fleet.runner import Place
from rotorwatch.logs import ReadOptions
from rotorwatch.profile import ProfileShelf, save_profile


def learn(logs: Sequence[Path], shelf: Path) -> list[tuple[Aircraft, FlightSelection]]:
    how = CheckSettings(ProfileShelf(None), ReadOptions(), digest=summarise)
    sorties = []
    for _, flights in check_logs(list(map(str, logs)), how, Place()):
        if isinstance(flights, Exception):
            raise flights
        sorties += [Sortie.of(result, own) for result, own in flights if own]
    learner = ProfileLearner(ReadOptions(), (), Path.cwd())
    learnt = [(each, learner(each)) for each in by_aircraft([s for s in sorties if s.flew])]
    shelf.mkdir()
    for aircraft, choice in learnt:
        if choice.calibration:
            save_profile(choice.calibration.profile, shelf / f"{aircraft.name}.json")
    return learnt
