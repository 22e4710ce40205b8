"""Chooses the built-in extensions that the configuration asks for."""

from kibitz import Hub
from kibitz_agent.builtin.mermaid import extension as mermaid
from kibitz_agent.builtin.web.fetcher import Fetcher
from kibitz_agent.builtin.web.read_url import ReadUrl
from kibitz_agent.builtin.web.search import Brave, SearXNG, WebSearch
from kibitz_agent.files import FileReader
from kibitz_runtime.config.limits import Limits
from kibitz_runtime.config.tools import ToolsConfig


def add_built_in(hub: Hub, config: ToolsConfig, limits: Limits, reader: FileReader) -> None:
    mermaid.setup(hub)
    if config.read_url.enabled:
        ReadUrl(Fetcher(config.read_url), reader, limits).setup(hub)
    if url := config.web_search.searxng_url:
        WebSearch(SearXNG(str(url))).setup(hub)
    if key := config.web_search.brave_key:
        WebSearch(Brave(key.get_secret_value())).setup(hub)
    for name, server in config.mcp.items():
        from kibitz_agent.builtin.mcp_server import McpServer  # the SDK is large, and slow to import

        McpServer(name, server).setup(hub)
