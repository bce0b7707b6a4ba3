"""The profile's vibration section: straight boundaries among the six levels.

Levels are energy codes (see `block`), turned so that z is the vertical axis.
"""

from rwboard.block import AXES, CODES_PER_DOUBLING, MAX_RATE_HZ, MIN_RATE_HZ

SECTION_VERSION = 2  # version 1 is the same, less what later ones may leave out

UNKNOWN = 0
GROUND = 1
NORMAL = 2
FAULTY = 3
FAILURE = 4
STATE_NAMES = ("unknown", "ground", "normal", "faulty", "failure")

WEIGHT_SHIFT = 8  # a line's weights are in 256ths
HOLD_BLOCKS = 5
MAX_LINES = 8
_MAX_CODE = 1 << 15
_MAX_WEIGHT = 1 << 12


def weigh(weights: "tuple[int, ...]", levels: "list[int]") -> int:
    return (
        weights[0] * levels[0]
        + weights[1] * levels[1]
        + weights[2] * levels[2]
        + weights[3] * levels[3]
        + weights[4] * levels[4]
        + weights[5] * levels[5]
    ) >> WEIGHT_SHIFT


class Line:
    """Past `limit`, the weighted levels speak for `state`.

    The state is raised once the excesses add up to `hold_blocks` times `margin`, and no block
    counts for more than `margin`: a large excess takes `hold_blocks`, a small one longer.
    """

    def __init__(
        self,
        state: int,
        weights: "tuple[int, ...]",
        limit: int,
        margin: int = CODES_PER_DOUBLING,
        hold_blocks: int = HOLD_BLOCKS,
        estimated: bool = True,
    ) -> None:
        self.state = state
        self.weights = weights
        self.limit = limit
        self.margin = margin
        self.hold_blocks = hold_blocks
        self.estimated = estimated  # placed out from healthy flight, not fitted to damage


class Boundaries:
    def __init__(
        self,
        rate_hz: int,
        up_axis: int,
        healthy: "list[int]",
        lines: "list[Line]",
        flown_s: int,
        hum: "tuple[int, int] | None" = None,
    ) -> None:
        self.rate_hz = rate_hz
        self.up_axis = up_axis
        self.healthy = healthy  # the levels at the healthy cluster's centre; 0 with no gyro
        self.lines = [line for state in (FAULTY, FAILURE) for line in lines if line.state == state]
        self.flown_s = flown_s
        self.hum = hum  # of a quiet sensor: the limits of `hum.Hum`

    @property
    def has_gyro(self) -> bool:
        return self.healthy[5] > 0

    def fits_rate(self, rate_hz: float) -> bool:
        return abs(rate_hz - self.rate_hz) * 10 <= self.rate_hz

    def to_section(self) -> dict:
        return {
            "version": SECTION_VERSION,
            "rate_hz": self.rate_hz,
            "up_axis": "xyz"[self.up_axis],
            "flown_s": self.flown_s,
            "healthy": _by_axis(self.healthy),
            "hum": self.hum and {"accel": self.hum[0], "gyro": self.hum[1]},
            "lines": [
                {
                    "state": STATE_NAMES[line.state],
                    "estimated": line.estimated,
                    "weights": _by_axis(line.weights),
                    "limit": line.limit,
                    "margin": line.margin,
                    "hold_blocks": line.hold_blocks,
                }
                for line in self.lines
            ],
        }


def from_section(section: dict) -> Boundaries:
    """Raises ValueError for anything but a whole section of this version or an earlier one."""
    try:
        if section["version"] not in (1, SECTION_VERSION):
            raise ValueError("version is not 1 or " + str(SECTION_VERSION))
        if len(section["lines"]) > MAX_LINES:
            raise ValueError("too many lines")
        lines = [_line_from(fields) for fields in section["lines"]]
        if not any(line.state == FAULTY for line in lines):
            raise ValueError("no faulty line")
        hum = section.get("hum")
        return Boundaries(
            _whole(section, "rate_hz", MIN_RATE_HZ, MAX_RATE_HZ),
            ("x", "y", "z").index(section["up_axis"]),
            [_whole(section["healthy"], axis, 0, _MAX_CODE) for axis in AXES],
            lines,
            _whole(section, "flown_s", 0, 1 << 29),
            (_whole(hum, "accel", 0, _MAX_CODE), _whole(hum, "gyro", 0, _MAX_CODE))
            if hum
            else None,
        )
    except (KeyError, TypeError) as error:
        raise ValueError("missing or wrong: " + str(error))  # noqa: B904 (MicroPython cannot chain)


def _line_from(fields: dict) -> Line:
    weights = tuple(_whole(fields["weights"], axis, -_MAX_WEIGHT, _MAX_WEIGHT) for axis in AXES)
    if not any(weights):
        raise ValueError("a line has no weights")
    return Line(
        FAULTY + ("faulty", "failure").index(fields["state"]),
        weights,
        _whole(fields, "limit", -_MAX_CODE, _MAX_CODE),
        _whole(fields, "margin", 1, _MAX_CODE),
        _whole(fields, "hold_blocks", 1, 250),
        bool(fields["estimated"]),
    )


def _by_axis(values: "tuple[int, ...] | list[int]") -> dict:
    return {axis: values[index] for index, axis in enumerate(AXES)}


def _whole(fields: dict, name: str, lowest: int, highest: int) -> int:
    value = fields[name]
    if not isinstance(value, int) or not lowest <= value <= highest:
        raise ValueError(name + " is out of range")
    return value
