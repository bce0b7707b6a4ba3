"""A recipe: the TOML file that says everything about how a model is made."""

import tomllib
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError

from rotorwatch.errors import FileError, RotorwatchError, first_problem
from rotorwatch.files import read_small_text, shipped_path

_MAX_FILE_BYTES = 64 * 1024
_MAX_EXTENDS = 8

TableModel = TypeVar("TableModel", bound=BaseModel)


class RecipeTable(BaseModel):
    """A table of a recipe. A misspelt key is an error, not a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Schedule(RecipeTable):
    """A round is one batch of freshly simulated flights, and ends with a checkpoint."""

    rounds: int = Field(ge=1, le=100_000)
    steps_per_round: int = Field(ge=1, le=1_000_000)
    batch: int = Field(ge=2, le=65_536)
    learning_rate: float = Field(gt=0, le=1)
    decay: Literal["cosine", "none"] = "cosine"
    weight_decay: float = Field(0.0, ge=0, le=1)

    @property
    def steps(self) -> int:
        return self.rounds * self.steps_per_round


class Recipe(RecipeTable):
    version: Literal[1]
    method: Literal["cascade", "ensemble"]
    name: str
    about: str = ""
    seed: int = Field(ge=0, lt=2**31)
    training: Schedule
    # The method's task gives these two their meaning.
    data: dict[str, Any] = {}
    network: dict[str, Any] = {}
    _path: Path = PrivateAttr(Path())

    def table(self, name: Literal["data", "network"], model: type[TableModel]) -> TableModel:
        try:
            return model.model_validate(getattr(self, name))
        except ValidationError as error:
            raise FileError(self._path, f"[{name}] {first_problem(error)}") from error


def shipped_recipes() -> list[str]:
    return sorted(path.stem for path in shipped_path("models").glob("*.toml"))


def load_recipe(name_or_path: str | Path, changes: dict[str, Any] | None = None) -> Recipe:
    """A shipped recipe by its name, or the user's file, with `changes` laid over it."""
    path = _locate(str(name_or_path), Path())
    fields = _merged({**_read(path, _MAX_EXTENDS), "name": path.stem}, changes or {})
    try:
        recipe = Recipe.model_validate(fields)
    except ValidationError as error:
        raise FileError(path, first_problem(error)) from error
    recipe._path = path
    return recipe


def _locate(name: str, folder: Path) -> Path:
    if name in shipped_recipes():
        return shipped_path(f"models/{name}.toml")
    if not (folder / name).is_file():
        raise RotorwatchError(
            f"recipe {name!r} is neither a file nor one of {', '.join(shipped_recipes())}"
        )
    return folder / name


def _read(path: Path, depth_left: int) -> dict[str, Any]:
    try:
        fields = tomllib.loads(read_small_text(path, _MAX_FILE_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FileError(path, f"is not a TOML recipe: {error}") from error
    if "extends" not in fields:
        return fields
    if not depth_left:
        raise FileError(path, f"extends itself, or more than {_MAX_EXTENDS} recipes in a row")
    parent = _locate(str(fields.pop("extends")), path.parent)
    return _merged(_read(parent, depth_left - 1), fields)


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = {**base[key], **value} if both_tables else value
    return merged
