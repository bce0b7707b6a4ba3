"""Our small runs of the cascade paper's experiments, beside its own figures."""

from tools.bench import Figures
from tools.bench.tables import Row, Table, Tables

# Its actuator accuracy at 0 and at 9 m/s, from its tables 3 and 4.
_NETWORKS = {
    ("calm", 1): ("The paper's network", 0.9997, 0.9941),
    ("calm", 2): ("With another seed", 0.9997, 0.9941),
    ("windy", 1): ("Trained in wind", "", ""),
    ("v1", 1): ("No attention", 0.9693, 0.7786),
    ("v2", 1): ("No convolutions", 0.9608, 0.8082),
    ("v3", 1): ("No GRU", 0.9031, 0.7065),
    ("v4", 1): ("Parallel heads", 0.9836, 0.9618),
    ("v5", 1): ("Only 3×3", 0.9885, 0.9840),
    ("transformer", 1): ("Transformer", 0.8948, 0.8503),
    ("dclnn", 1): ("DCLNN", 0.7512, 0.6979),
    ("stc-lstm", 1): ("STC-LSTM", 0.9124, 0.7070),
}
# At 6 m/s, from its study of the window's length.
_WINDOWS = {
    10: ("window-10", 0.92),
    20: ("calm", 0.9985),
    30: ("window-30", 0.9988),
    40: ("window-40", 0.9987),
}


def tables(results: list[Figures]) -> Tables:
    by_recipe = {(each["name"], each["seed"]): each["by_wind"] for each in results}
    networks = (
        Row(what, *(by_recipe[recipe][wind]["actuator"] for wind in "09"), *theirs, unit="%")
        for recipe, (what, *theirs) in _NETWORKS.items()
    )
    ours = (by_recipe[name, 1]["6"]["actuator"] for name, _ in _WINDOWS.values())
    heads = ("Right actuator", "Ours, calm", "Ours, 9 m/s", "Paper, calm", "Paper, 9 m/s")
    return {
        "networks": Table(heads, *networks),
        "windows": Table(
            ("At 6 m/s, with a window of", *map(str, _WINDOWS)),
            Row("Ours", *ours, unit="%"),
            Row("Paper", *(theirs for _, theirs in _WINDOWS.values()), unit="%"),
        ),
    }
