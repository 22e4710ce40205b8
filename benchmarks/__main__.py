"""`python -m benchmarks [--runs N] [NAME ...]` prints each figure with its target and its baseline."""

import argparse
import asyncio
from importlib import import_module

import psutil

from benchmarks import report

NAMES = (
    "queues",
    "chat",
    "gateway",
    "load",
    "fairness",
    "scale",
    "database",
    "console",
    "backup",
    "memory",
    "helpdesk",
    "sources",
    "knowledge",
    "providers",
    "safety",
    "render",
    "speech",
    "voice",
    "turn_taking",
)
BY_NAME_ONLY = ("release_1", "trial_models")


def run_once(name, title):
    print(f"\n== {title}", flush=True)
    first = len(report.figures)
    psutil.cpu_times_percent()  # the next call tells of the time since this one
    asyncio.run(import_module(f"benchmarks.{name}").run())
    if (stolen := getattr(psutil.cpu_times_percent(), "steal", 0)) >= 1:
        print(f"The host of this virtual machine took {stolen:.0f}% of its CPU time meanwhile.")
    return report.figures[first:]


def run_repeatedly(name, count):
    runs = [run_once(name, f"{name}, run {number + 1}") for number in range(count)]
    print(f"\n== {name}, medians of {count} runs")
    for figure in zip(*runs, strict=True):
        print(report.median_of(figure), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES + BY_NAME_ONLY))
    parser.add_argument("--runs", type=int, default=1, help="repeat each benchmark, and print the medians")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*NAMES, *BY_NAME_ONLY}:
        parser.error(f"there is no benchmark {unknown.pop()}. Choose from: {', '.join(NAMES + BY_NAME_ONLY)}")
    for name in arguments.names or NAMES:
        if arguments.runs > 1:
            run_repeatedly(name, arguments.runs)
        else:
            run_once(name, name)
