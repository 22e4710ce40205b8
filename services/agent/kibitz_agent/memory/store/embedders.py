"""Turns text into vectors, with a model on this machine or a provider's. There is no fallback."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from typing import Protocol

import httpx

from kibitz_agent.memory.store import local_model
from kibitz_agent.memory.store.errors import StoreDown
from kibitz_agent.providers.catalog import addresses_of
from kibitz_agent.providers.kinds import Address
from kibitz_runtime.config import Config
from kibitz_runtime.config.providers import ProviderConfig
from kibitz_runtime.errors import StartupError

_PATHS = {"openai": "", "openrouter": "", "ollama": "/v1", "google": "/v1beta/openai"}
"""Where each kind of provider serves OpenAI's embeddings protocol."""

_FEW = 4

Encode = Callable[[str], list[float]]


class Embedder(Protocol):
    name: str

    async def load(self) -> None:
        """Raises `StoreDown`."""
        ...

    async def documents(self, texts: Sequence[str]) -> list[list[float]]: ...

    async def query(self, text: str) -> list[float]: ...


class LocalEmbedder:
    """A question never waits behind documents, nor a message behind a long document or a restore."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._encode: Encode | None = None
        self._bulk = asyncio.Lock()
        self._loading = asyncio.Lock()
        self._background = ThreadPoolExecutor(1, "embedding")

    async def load(self) -> None:
        """A daemon thread, so that a download does not keep a stopping agent alive."""
        loaded: Future[Encode] = Future()

        def load() -> None:
            loaded.set_running_or_notify_cancel()
            try:
                loaded.set_result(local_model.load(self.name.partition(":")[2]))
            except Exception as error:  # noqa: BLE001 - it is raised again below
                loaded.set_exception(error)

        async with self._loading:
            if self._encode is None:
                threading.Thread(target=load, daemon=True).start()
                try:
                    self._encode = await asyncio.wrap_future(loaded)
                except StartupError as error:
                    raise StoreDown(str(error)) from None

    async def documents(self, texts: Sequence[str]) -> list[list[float]]:
        assert self._encode, "load comes first"
        async with self._bulk if len(texts) > _FEW else nullcontext():
            return [await asyncio.wrap_future(self._background.submit(self._encode, text)) for text in texts]

    async def query(self, text: str) -> list[float]:
        assert self._encode, "load comes first"
        return await asyncio.to_thread(self._encode, text)


class ProviderEmbedder:
    """A provider's endpoints serve the same model, so the next is tried when one fails."""

    def __init__(self, name: str, addresses: Sequence[Address], path: str, http: httpx.AsyncClient) -> None:
        self.name = name
        self._addresses = addresses
        self._path = path
        self._http = http
        self._slots = asyncio.Semaphore(_FEW)

    async def load(self) -> None:
        """There is nothing to load."""

    async def documents(self, texts: Sequence[str]) -> list[list[float]]:
        async with self._slots:
            return await self._embed(texts)

    async def query(self, text: str) -> list[float]:
        return (await self._embed([text]))[0]

    async def _embed(self, texts: Sequence[str]) -> list[list[float]]:
        cause = ""
        for address in self._addresses:
            try:
                response = await self._http.post(
                    self._url(address),
                    json={"model": self.name.partition(":")[2], "input": list(texts)},
                    headers={"Authorization": f"Bearer {address.api_key}"},
                )
            except httpx.HTTPError as error:
                cause = type(error).__name__
                continue
            if response.is_success:
                return [item["embedding"] for item in response.json()["data"]]
            cause = f"status {response.status_code}"
        raise StoreDown(f"The embedding model {self.name} does not answer ({cause}).")

    def _url(self, address: Address) -> str:
        return f"{address.base_url.rstrip('/').removesuffix(self._path)}{self._path}/embeddings"


def local_model_of(config: Config) -> str | None:
    """The name that `local_model` takes, if the embeddings are made on this machine."""
    provider_name, _, model = config.memory.embedding.partition(":")
    is_local = config.memory.store == "qdrant" and _provider(config, provider_name).kind == "local"
    return model if is_local else None


def _provider(config: Config, name: str) -> ProviderConfig:
    return config.providers.get(name) or ProviderConfig(kind=name)


def embedder_of(config: Config, http: httpx.AsyncClient) -> Embedder:
    name = config.memory.embedding
    provider_name = name.partition(":")[0]
    provider = _provider(config, provider_name)
    if provider.kind == "local":
        return LocalEmbedder(name)
    if provider.kind not in _PATHS:
        raise StartupError(
            f"memory.embedding: `{provider_name}` serves no embeddings. "
            f"Use local, or a provider of the kind {', '.join(_PATHS)}."
        )
    return ProviderEmbedder(name, addresses_of(provider_name, provider), _PATHS[provider.kind], http)
