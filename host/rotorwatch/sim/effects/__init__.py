"""The physics of the disturbances. Each effect acts on all the vehicles that have its kind."""

from collections.abc import Sequence

import numpy as np

from rotorwatch.sim import disturbances as kinds
from rotorwatch.sim.effects.cables import SlingEffect, TetherEffect
from rotorwatch.sim.effects.effect import Effect, SimulationParts
from rotorwatch.sim.effects.fittings import ParcelEffect, PropellerEffect
from rotorwatch.sim.effects.hand import HandEffect
from rotorwatch.sim.effects.pack import PackEffect
from rotorwatch.sim.effects.wash import WashEffect

# A weight on an arm is not here, since `fittings.refitted` does all that it needs.
_EFFECTS: dict[type[kinds.Disturbance], type[Effect]] = {
    kinds.Parcel: ParcelEffect,
    kinds.SlungLoad: SlingEffect,
    kinds.Tether: TetherEffect,
    kinds.HandCatch: HandEffect,
    kinds.OwnWash: WashEffect,
    kinds.NewPropellers: PropellerEffect,
    kinds.TiredPack: PackEffect,
}


def effects_of(
    disturbances: Sequence[kinds.Disturbance | None],
    parts: SimulationParts,
    rng: np.random.Generator,
) -> list[Effect]:
    effects = []
    for kind, effect in _EFFECTS.items():
        if vehicles := [n for n, each in enumerate(disturbances) if isinstance(each, kind)]:
            effects.append(effect(vehicles, [disturbances[n] for n in vehicles], parts, rng))
    return effects
