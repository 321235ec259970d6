"""`python -m benchmarks [topic ...]` prints the table, in Markdown, as it is measured."""

import pkgutil
import sys
from importlib import import_module

import benchmarks
from benchmarks.harness import use_empty_workspace

HELPERS = "__main__", "harness", "cohorts", "calibration", "scale"
VERDICTS = {True: "met", False: "**short**", None: ""}


def main():
    modules = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    topics = sys.argv[1:] or [name for name in modules if name not in HELPERS]
    print("| Work | fcdash | Baseline | Ratio | Goal | |\n|---|---|---|---|---|---|")
    for topic in topics:
        with use_empty_workspace():
            for row in import_module(f"benchmarks.{topic}").measure_rows():
                cells = row.work, row.ours, row.baseline, row.ratio, row.goal, VERDICTS[row.met]
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
