import subprocess
import sys

import httpx
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from kibitz_agent.memory.store.embedders import embedder_of, local_model_of
from kibitz_agent.memory.store.errors import StoreDown
from kibitz_runtime.config import Config
from kibitz_runtime.errors import StartupError


@pytest.fixture
async def vendor():
    async def embeddings(request):
        if request.headers["Authorization"] != "Bearer right":
            return web.Response(status=401)
        body = await request.json()
        assert body["model"] == "small"
        return web.json_response({"data": [{"embedding": [len(text), 1.0]} for text in body["input"]]})

    app = web.Application()
    app.router.add_post("/v1/embeddings", embeddings)
    async with Server(app) as server, httpx.AsyncClient(trust_env=False) as http:

        def embedder(*keys, kind="openai"):
            endpoints = [{"base_url": str(server.make_url("/v1")), "api_key": key} for key in keys]
            providers = {"home": {"kind": kind, "endpoints": endpoints}}
            return embedder_of(Config(providers=providers, memory={"embedding": "home:small"}), http)

        yield embedder


@pytest.mark.parametrize("kind", ["openai", "ollama"])
async def test_a_providers_next_endpoint_is_tried(vendor, kind):
    assert await vendor("wrong", "right", kind=kind).documents(["a", "abc"]) == [[1, 1], [3, 1]]


async def test_a_failing_provider_gives_an_error_and_no_other_models_vector(vendor):
    with pytest.raises(StoreDown, match=r"home:small does not answer \(status 401\)"):
        await vendor("wrong").query("a")


def test_a_provider_without_embeddings_stops_the_start(vendor):
    with pytest.raises(StartupError, match="`home` serves no embeddings"):
        vendor("right", kind="anthropic")


def test_the_agent_imports_neither_qdrant_nor_a_model_before_the_store_is_used():
    command = [sys.executable, "-c", "import sys, kibitz_agent.service; print(*sys.modules)"]
    imported = set(subprocess.check_output(command, text=True).split())
    assert "kibitz_agent.memory.store.opening" in imported
    assert imported.isdisjoint({"qdrant_client", "qdrant_edge", "onnxruntime", "tokenizers", "numpy"})


def test_only_a_local_model_needs_a_download():
    assert local_model_of(Config()) == "Xenova/all-MiniLM-L6-v2"
    assert local_model_of(Config(memory={"embedding": "openai:small"})) is None
    assert local_model_of(Config(memory={"store": "mine"})) is None
