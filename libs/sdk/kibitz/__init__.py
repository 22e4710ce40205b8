"""Kibitz's public Python API. The `kibitz_*` packages are internal."""

from kibitz.errors import Notice
from kibitz.prompts import (
    AssistantMessage,
    ChatMessage,
    Image,
    Prompt,
    ToolCall,
    ToolResult,
    ToolSpec,
    UserMessage,
)
from kibitz.providers import Chunk, Completion, Provider, Restart, Usage

__all__ = [
    "AssistantMessage",
    "ChatMessage",
    "Chunk",
    "Completion",
    "Image",
    "Notice",
    "Prompt",
    "Provider",
    "Restart",
    "ToolCall",
    "ToolResult",
    "ToolSpec",
    "Usage",
    "UserMessage",
]
