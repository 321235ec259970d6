"""Measure false-alarm and detection rates, and store them in docs/validation/TOPIC.csv."""

import argparse
from importlib import import_module

from benchmarks.calibration.designs import DESIGNS
from benchmarks.calibration.runner import RESULTS, measure_rates, meets_criteria
from benchmarks.harness import update_csv, use_empty_workspace

parser = argparse.ArgumentParser("python -m benchmarks.calibration", description=__doc__)
parser.add_argument("topic", help="a module of benchmarks/calibration that lists CHECKS")
parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=DESIGNS)
parser.add_argument("--checks", nargs="+", default=[""], help="parts of the checks' names")
parser.add_argument("--max-seeds", type=int, help="for a quick look; nothing is stored")
arguments = parser.parse_args()

checks = import_module(f"benchmarks.calibration.{arguments.topic}").CHECKS
checks = [check for check in checks if any(part in check.name for part in arguments.checks)]
for design in arguments.designs:
    with use_empty_workspace():
        rates = measure_rates(checks, design, arguments.max_seeds)
    if len(rates):
        print(rates.assign(passes=meets_criteria(rates)).to_string(index=False), flush=True)
        if not arguments.max_seeds:
            update_csv(RESULTS / f"{arguments.topic}.csv", rates, ["check", "design"])
