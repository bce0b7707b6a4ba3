"""The settings of the filters that a log's IMU has passed, as one line: `NAME:VALUE NAME:VALUE`.

More filtering hides damage and less looks like it, so levels compare only behind the same filters.
"""

import re
from collections.abc import Mapping

UNFILTERED = "none"
_IN_THE_CHIP = ("gyro_hardware_lpf",)
_NOTCH_OFF = re.compile(r"(\w+_)(?:ENABLE|EN|FRQ|(?<=_NF_)FREQ):0(?= |$)")
_MAX_LETTERS = 2000


def filters_among(settings: Mapping[str, object], names: re.Pattern[str]) -> str | None:
    """None if the log states none of them."""
    found = (f"{name}:{_written(settings[name])}" for name in sorted(settings) if names.match(name))
    return " ".join(found)[:_MAX_LETTERS] or None


def _written(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else re.sub(r"[^\w.]+", "/", str(value).strip())


def in_the_chip(filters: str | None) -> str | None:
    """Those that even a gyro which is logged as unfiltered has passed."""
    own = (word for word in (filters or "").split() if word.startswith(_IN_THE_CHIP))
    return " ".join(own) or None


def _in_use(filters: str) -> dict[str, str]:
    """Without the notches that are switched off, since each firmware release adds some."""
    off = tuple(_NOTCH_OFF.findall(filters))
    return dict(word.partition(":")[::2] for word in filters.split() if not word.startswith(off))


def changed_filter(learnt: str | None, now: str | None) -> str | None:
    """The first setting that differs, in words. What is not known does not differ."""
    if learnt is None or now is None or learnt == now:
        return None
    if UNFILTERED in (learnt, now):
        return f"it is logged {'before' if now == UNFILTERED else 'after'} them now"
    old, new = _in_use(learnt), _in_use(now)
    name = min(
        (name for name in old.keys() | new.keys() if old.get(name) != new.get(name)),
        key=lambda name: (name not in old or name not in new, name),
        default=None,
    )
    return name and f"{name} was {old.get(name, 'not set')}, and is {new.get(name, 'not set')}"
