"""Run the benchmark: every case, or those whose section or title contains one of the arguments."""

import importlib
import os
import platform
import sys
import warnings

import outside
import threadpoolctl
from timing import HEADER, Row, line

SECTIONS = (
    "targets",
    "levels",
    "families",
    "inference",
    "after_fit",
    "flexible",
    "files",
    "sweep",
    "interfaces",
    "workbench",
)


def cases(section):
    module = importlib.import_module(section)
    if section != "workbench":
        return module.CASES

    def in_browser(_):
        return [
            Row(
                work,
                value,
                {},
                note=f"target {target:g} s{' **missed**' * (value > target)}" if target else "",
            )
            for work, value, target in module.measure()
        ]

    return {"Workbench": in_browser}


def main(wanted):
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"] = "ignore"  # in the peers' workers too
    for section in SECTIONS:
        chosen = {
            work: case
            for work, case in cases(section).items()
            if not wanted or any(word == section or word in work for word in wanted)
        }
        if chosen:
            print(f"\n## {section}\n\n{HEADER}")
        for work, case in chosen.items():
            rows = case(work)
            for row in [rows] if isinstance(rows, Row) else rows:
                print(line(row), flush=True)
    kernels = {pool.get("architecture") for pool in threadpoolctl.threadpool_info()} - {None}
    print(f"\n{os.cpu_count()} cores, Python {platform.python_version()}, BLAS kernels {kernels}.")
    if outside.not_found:
        print(f"Peers not found: {', '.join(sorted(outside.not_found))}.")


if __name__ == "__main__":
    main(sys.argv[1:])
