"""The real healthy flights that a recipe may train on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from rotorwatch.detectors.model import digest_of
from rotorwatch.errors import CannotCalibrate, FileError
from rotorwatch.flight import Flight, Floats
from rotorwatch.learn.recipe import Recipe, RecipeTable
from rotorwatch.logs import read_log

Prepared = TypeVar("Prepared")


class RealSet(RecipeTable):
    """Only a set whose licence permits training belongs in a recipe."""

    files: str  # a pattern, within the folder that `--data` names
    credit: str
    licence: str


class RealData(RecipeTable):
    """The part of a recipe's [data] that every method has."""

    real: tuple[RealSet, ...] = ()
    # Digests of the real flights, which `--adapt` and `--data` set.
    adapted_to: str | None = None
    real_digest: str | None = None


@dataclass(frozen=True)
class RealFlights:
    """What a training run is given beside its recipe."""

    folder: Path | None = None
    own: Sequence[Flight] = ()  # the user's, to adapt to

    def load_for(
        self,
        recipe: Recipe,
        sets: Sequence[RealSet],
        prepare: Callable[[Sequence[Flight]], list[Prepared]],
        values: Callable[[Prepared], Floats],
    ) -> tuple[Recipe, list[Prepared], str]:
        """The recipe, the flights as `prepare` converts them, and their credits for the card.

        The recipe gets the flights' digest, so that a checkpoint from other flights is not resumed.
        """
        if self.own:
            key, credits, prepared = "adapted_to", "the user's own", prepare(self.own)
            if not prepared:
                raise CannotCalibrate(
                    "it needs 12 s of a multirotor's flight, with its motor commands"
                )
        else:
            read = self._read(sets)
            key, prepared = (
                "real_digest",
                [each for flights in read.values() for each in prepare(flights)],
            )
            credits = "; ".join(f"{each.files} ({each.credit}, {each.licence})" for each in read)
        digest = digest_of(b"".join(values(each).round(3).tobytes() for each in prepared))
        return (
            recipe.model_copy(update={"data": {**recipe.data, key: digest}}),
            prepared,
            credits or "none",
        )

    def _read(self, sets: Sequence[RealSet]) -> dict[RealSet, list[Flight]]:
        """Empty if no folder was given."""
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
