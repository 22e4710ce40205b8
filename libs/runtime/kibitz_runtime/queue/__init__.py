"""The job queue: arq, with lanes, fairness, leases and fencing added in Lua."""

from kibitz_runtime.queue.job import Job
from kibitz_runtime.queue.queue import ACCEPTED, REPEAT, Cap, Queue
from kibitz_runtime.queue.worker import Worker

__all__ = ["ACCEPTED", "REPEAT", "Cap", "Job", "Queue", "Worker"]
