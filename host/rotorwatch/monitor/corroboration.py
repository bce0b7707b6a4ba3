"""Holds back the ensemble's low-confidence findings until the thrust test alarms."""

from dataclasses import replace

from rotorwatch.finding import Finding, State
from rotorwatch.statement import Code


class CorroborationGate:
    """A mere majority of the ensemble raises no alarm, but is reported once the thrust test has."""

    def __init__(self) -> None:
        # The method that tests residuals against a profile.
        self._primary_method: str | None = None
        self._is_alarmed = False
        self._waiting: dict[str, Finding] = {}

    def admit(self, finding: Finding) -> list[Finding]:
        """The findings that take effect now."""
        method = finding.method
        self._waiting.pop(method, None)
        if finding.code is Code.EXPLAINED:
            self._primary_method = method
        if method == self._primary_method:
            self._is_alarmed = finding.state.is_alarm
            if self._is_alarmed:
                due, self._waiting = self._waiting.values(), {}
                return [finding, *(replace(each, time_s=finding.time_s) for each in due)]
        elif self._waits(finding):
            self._waiting[method] = finding
            return [Finding(finding.time_s, method, State.UNKNOWN)]
        return [finding]

    def _waits(self, finding: Finding) -> bool:
        return finding.code is Code.NETWORKS_LEAN and not self._is_alarmed
