"""The real healthy flights that a recipe may train on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rotorwatch.errors import FileError
from rotorwatch.flight import Flight
from rotorwatch.learn.recipe import Table
from rotorwatch.logs import read_log


class RealSet(Table):
    """Only a set whose licence permits training belongs in a recipe."""

    files: str  # a pattern, within the folder that `--data` names
    credit: str
    licence: str


@dataclass(frozen=True)
class RealFlights:
    """What a training run is given beside its recipe."""

    folder: Path | None = None
    own: Sequence[Flight] = ()  # the user's, to adapt to

    def read(self, sets: Sequence[RealSet]) -> dict[RealSet, list[Flight]]:
        """None of them, if no folder was given."""
        if self.folder is None:
            return {}
        found = {}
        for each in sets:
            relative = Path(each.files)
            paths = [] if relative.is_absolute() else sorted(self.folder.glob(str(relative)))
            if not paths:
                raise FileError(self.folder, f"has no {each.files}, which the recipe trains on")
            found[each] = [flight for path in paths for flight in read_log(path)]
        return found
