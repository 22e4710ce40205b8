"""The `tools` section: the built-in tools, and MCP servers."""

from typing import Annotated, Literal, Self

from pydantic import ByteSize, Field, HttpUrl, IPvAnyNetwork, SecretStr, StringConstraints, model_validator

from kibitz_runtime.config.section import Section


class ReadUrlConfig(Section):
    enabled: bool = Field(default=True, description="Whether the model may read web pages.")
    allowed_networks: tuple[IPvAnyNetwork, ...] = Field(
        default=(), description="Private addresses that may be read all the same, such as 10.1.0.0/16."
    )
    max_bytes: ByteSize = Field(
        default=ByteSize(10_000_000), description="The largest download, after decompression."
    )
    seconds: float = Field(default=20, gt=0, description="How long a download may take, with its redirects.")


class WebSearchConfig(Section):
    searxng_url: HttpUrl | None = Field(default=None, description="The address of a SearXNG instance.")
    brave_key: SecretStr | None = Field(default=None, description="A key for the Brave Search API.")

    @model_validator(mode="after")
    def _one_engine(self) -> Self:
        if self.searxng_url and self.brave_key:
            raise ValueError("give either searxng_url or brave_key, not both")
        return self


class McpServerConfig(Section):
    command: str | None = Field(default=None, description="A program that speaks MCP on stdin and stdout.")
    args: tuple[str, ...] = Field(default=(), repr=False, description="The program's arguments.")
    env: dict[str, str] = Field(
        default={}, repr=False, description="The program's variables. It inherits none of the agent's keys."
    )
    url: HttpUrl | None = Field(default=None, repr=False, description="A streamable HTTP endpoint.")
    headers: dict[str, str] = Field(default={}, repr=False, description="Sent with each request to `url`.")
    permission: Literal["member", "mod", "admin", "owner"] = Field(
        default="member", description="The lowest level that may use this server's tools."
    )
    confirm: bool = Field(default=False, description="The asker must press a button before each call.")

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command or url")
        if (self.command and self.headers) or (self.url and (self.args or self.env)):
            raise ValueError("args and env go with command, and headers with url")
        return self


class ToolsConfig(Section):
    read_url: ReadUrlConfig = ReadUrlConfig()
    web_search: WebSearchConfig = WebSearchConfig()
    mcp: dict[
        Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,23}$")], McpServerConfig
    ] = {}
