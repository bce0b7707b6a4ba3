"""`python -m tools.bench.field` records today's figures as the ones to hold."""

from tools.bench.field import RECORDED, counts_of, recorded_counts, worse_than
from tools.bench.field.running import score_all
from tools.bench.stored import write_json

if __name__ == "__main__":
    counts = counts_of(score_all())
    for line in worse_than(recorded_counts(), counts):
        print(f"Worse: {line}")
    write_json(RECORDED, counts)
