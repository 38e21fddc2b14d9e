"""Random histories of a shared scene, each checked against a scene that never fails.

    python -m tests.endurance.histories --count 10000

Each has its own seed, so `--first N --count 1` repeats the one with N.
"""

import argparse
import sys
from collections import Counter

from tests.endurance.histories.history import run_histories
from tests.endurance.histories.servers import DirectServer, GrpcServer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--grpc", action="store_true", help="through gRPC, which takes far longer")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.count)
    faults = run_histories(GrpcServer if arguments.grpc else DirectServer, seeds, counts := Counter())
    print(*faults[:10], dict(sorted(counts.items())), sep="\n")
    print(f"{len(seeds):,} histories, {len(faults)} faults")
    sys.exit(bool(faults))


main()
