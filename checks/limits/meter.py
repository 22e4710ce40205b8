"""Measures what some processes and all their descendants spend."""

import threading
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

SAMPLE_SECONDS = 0.03


class Cost(NamedTuple):
    seconds: float
    cpu: float
    agent_cpu: float
    megabytes: float
    """The highest sample of resident memory, less the first."""


class Meter:
    def __init__(self, pids, agent_pid):
        self._roots = [psutil.Process(pid) for pid in pids]
        self._agent = psutil.Process(agent_pid)
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample)

    def __enter__(self):
        self._before = self._clocks()
        self._resident = [self._total(_resident)]
        self._sampler.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._sampler.join()
        spent = (now - before for now, before in zip(self._clocks(), self._before, strict=True))
        self.cost = Cost(*spent, (max(self._resident) - self._resident[0]) / 1e6)

    def _sample(self):
        while not self._done.wait(SAMPLE_SECONDS):
            self._resident.append(self._total(_resident))

    def _clocks(self):
        return time.monotonic(), self._total(_cpu_with_ended_children), sum(self._agent.cpu_times()[:2])

    def _total(self, measure):
        total = 0
        for root in self._roots:
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    total += measure(process)
        return total


def _resident(process):
    return process.memory_info().rss


def _cpu_with_ended_children(process):
    return sum(process.cpu_times()[:4])
