"""Profiles of earlier releases, as today's detectors need them."""

from contextlib import suppress

from rotorwatch.detectors import anomaly, ensemble
from rotorwatch.errors import StandsAside
from rotorwatch.profile import Profile


def migrated(profile: Profile) -> Profile:
    """The ensemble once kept a baseline of its own. The thrust model takes it, if it has none."""
    sections = {method: dict(by_source) for method, by_source in profile.sections.items()}
    for source, section in profile.sections.get(ensemble.NAME, {}).items():
        if source not in sections.get(anomaly.NAME, {}):
            with suppress(StandsAside):
                baseline = anomaly.from_command_shares(*ensemble.command_shares(section))
                sections.setdefault(anomaly.NAME, {})[source] = baseline
    return profile.model_copy(update={"sections": sections})
