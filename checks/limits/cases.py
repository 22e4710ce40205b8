"""Names the inputs of a trial."""

import pytest


def cases(arguments, named):
    """Parametrises a test from a dictionary whose keys appear in the report."""
    return pytest.mark.parametrize(arguments, named.values(), ids=list(named))
