"""The workers, queues and endpoints of a deployment, as tables."""

import time
from collections.abc import Iterator

from kibitz_cli.reports.layout import columns, duration
from kibitz_contracts.operations import EndpointHealth, Process
from kibitz_runtime.queue.counts import Count
from kibitz_storage.status import Status, failed_checks


def sections(status: Status) -> Iterator[list[str]]:
    """The tables to show. The first line of each is its heading."""
    if status.workers:
        yield columns([("Worker", "Host", "Process", "Up for", "State"), *map(_worker, status.workers)])
    heading = ("Queue", "Ready", "Behind", "Running", "Longest wait", "Dead letters")
    yield columns([heading, *map(_queue, status.queues), ("(outbox)", status.replies, "", "", "", "")])
    if status.standing:
        yield columns([("Endpoint", "Model", "In use", "State"), *map(_endpoint, status.standing.endpoints)])
        spent = status.standing.spending
        yield columns([("Spent", ""), ("today", spent["day"]), ("this month", spent["month"])])


def _worker(worker: Process) -> tuple[object, ...]:
    up_for = duration(time.time() - worker.started_at)
    state = (", ".join(failed_checks(worker)) or "ready") + (", old configuration" if worker.is_stale else "")
    return worker.service, worker.host, worker.pid, up_for, state


def _queue(count: Count) -> tuple[object, ...]:
    wait = duration(count.oldest_seconds) if count.ready or count.behind else "-"
    return count.queue, count.ready, count.behind, count.running, wait, count.dead_letters


def _endpoint(endpoint: EndpointHealth) -> tuple[object, ...]:
    in_use = f"{endpoint.in_flight}" + (f" of {endpoint.max_concurrency}" if endpoint.max_concurrency else "")
    state = "up"
    if endpoint.retry_seconds is not None:
        state = f"down ({endpoint.fault.replace('_', ' ')}), next try in {duration(endpoint.retry_seconds)}"
    return endpoint.endpoint, endpoint.model, in_use, state
