"""An extension that shortens the waits which are too long for a trial, and which no setting changes."""

from kibitz_agent.features.extensions import jobs, knowledge
from kibitz_agent.features.feedback import operations


def setup(hub):
    assert (jobs.RUN_SECONDS, knowledge.READ_SECONDS, operations.RETRY_HOURS) == (300, 300, 23)
    jobs.RUN_SECONDS, knowledge.READ_SECONDS, operations.RETRY_HOURS = 2, 2, 0.1
