"""The operator's Discord webhook. Its address is its password, so no message or log line holds it."""

import asyncio
from typing import Any

import httpx
import structlog
from pydantic import SecretStr

log = structlog.get_logger()

_SECONDS = 10


class Webhook:
    def __init__(self, url: SecretStr) -> None:
        self._url = url

    async def post(self, text: str) -> bool:
        body = {"content": text[:2000], "allowed_mentions": {"parse": []}}
        if problem := await self._request("POST", body):
            log.warning("An alert did not reach the webhook. Check KIBITZ_WEBHOOK_URL", problem=problem)
        return not problem

    async def problem(self) -> str | None:
        """What is wrong with it, found without posting anything."""
        return await self._request("GET", None)

    async def _request(self, method: str, body: dict[str, Any] | None) -> str | None:
        try:
            # In a thread, since loading the certificates would hold up every turn.
            async with await asyncio.to_thread(httpx.AsyncClient) as http, asyncio.timeout(_SECONDS):
                response = await http.request(method, self._url.get_secret_value(), json=body)
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            return f"it cannot be reached ({type(error).__name__})"
        return None if response.is_success else f"it answers {response.status_code}"
