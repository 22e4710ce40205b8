"""The file has been read by now. That leaves the extensions."""

from collections.abc import AsyncIterator

from kibitz_cli.doctor.findings import Finding, Patient
from kibitz_runtime.config.loading import DEFAULT_FILE


async def check(patient: Patient) -> AsyncIterator[Finding]:
    path = patient.environment.config or DEFAULT_FILE
    yield Finding(
        "ok", f"{path} is valid." if path.exists() else f"There is no {path}, so the defaults hold."
    )
    for name in patient.failed_extensions:
        fix = "Mend it, as the traceback above shows, or take it out of `extensions`."
        yield Finding("FAIL", f"The extension {name} does not load.", fix)
