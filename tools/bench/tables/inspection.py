"""The inspection benchmark's table."""

from tools.bench import Figures
from tools.bench.tables import ALL, Row, Table, Tables


def tables(figures: Figures) -> Tables:
    table = Table(
        ("Real flights, no profile", "Measured"),
        Row("Get three rows of figures or more", figures["figures"]),
        Row("Get those, or the logging that they lack", figures["enough"], must=ALL),
        Row("Sent to `calibrate`, and learnt by it", figures["learnt if sent"], must=ALL),
        Row("Not sent, though it would learn", figures["learnt if not sent"]),
    )
    return {"advice": table}
