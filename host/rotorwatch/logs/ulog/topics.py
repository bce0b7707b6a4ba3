"""A ULog's topics as columns of floats."""

from collections.abc import Sequence

import numpy as np
from pyulog import ULog

from rotorwatch.flight import Floats


class TopicTable:
    def __init__(self, dataset: ULog.Data | None = None) -> None:
        self.fields = dataset.data if dataset else {}
        self.time_s = self["timestamp"] * 1e-6 if dataset else np.empty(0)

    def __len__(self) -> int:
        return len(self.time_s)

    def __contains__(self, field: str) -> bool:
        return field in self.fields

    def __getitem__(self, field: str) -> Floats:
        """All NaN for a field that this firmware does not have."""
        if field not in self.fields:
            return np.full(len(self), np.nan)
        return self.fields[field].astype(np.float64)

    def either(self, *names: str) -> Floats:
        """A field that has had several names."""
        return self[next((name for name in names if name in self), names[0])]

    def vector(self, field: str, size: int = 3) -> list[Floats]:
        return [self[f"{field}[{index}]"] for index in range(size)]


class Topics:
    def __init__(self, datasets: Sequence[ULog.Data]) -> None:
        self._datasets = sorted(datasets, key=lambda dataset: dataset.multi_id)

    def instances(self, name: str) -> list[TopicTable]:
        return [TopicTable(dataset) for dataset in self._datasets if dataset.name == name]

    def __getitem__(self, name: str) -> TopicTable:
        """The first instance, or an empty topic."""
        return TopicTable(next((d for d in self._datasets if d.name == name), None))
