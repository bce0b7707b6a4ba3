"""`python -m tools.bench.field` records today's figures as the ones to hold."""

import json
import re

from tools.bench.field import RECORDED, counts_of, recorded_counts, score_all, worse_than

if __name__ == "__main__":
    counts = counts_of(score_all())
    for line in worse_than(recorded_counts(), counts):
        print(f"Worse: {line}")
    text = re.sub(r"\[\s+(\d+),\s+(\d+)\s+\]", r"[\1, \2]", json.dumps(counts, indent=2))
    RECORDED.write_text(text + "\n", encoding="utf-8")
