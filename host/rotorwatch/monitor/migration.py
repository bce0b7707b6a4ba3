"""Profiles of earlier releases, as today's detectors need them."""

from contextlib import suppress

from rotorwatch.detectors import anomaly, cascade, ensemble
from rotorwatch.errors import StandsAside
from rotorwatch.profile import Profile


def migrated(profile: Profile) -> Profile:
    """In 0.1.0 the networks had their own baselines. One becomes the thrust model's, if that has
    none.
    """
    sections = {method: dict(by_source) for method, by_source in profile.sections.items()}
    converters = {
        cascade.NAME: cascade.thrust_section,
        ensemble.NAME: lambda section: anomaly.from_command_shares(
            *ensemble.command_shares(section)
        ),
    }
    for method, convert in converters.items():
        for source, section in profile.sections.get(method, {}).items():
            if source not in sections.get(anomaly.NAME, {}):
                with suppress(StandsAside):
                    baseline = convert(section)
                    sections.setdefault(anomaly.NAME, {})[source] = baseline
    return profile.model_copy(update={"sections": sections})
