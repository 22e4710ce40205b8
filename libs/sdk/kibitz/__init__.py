"""Kibitz's public Python API: the names below, and `kibitz.testing`. All else is internal."""

from kibitz.commands import ChannelId, RoleId, UserId, command
from kibitz.context import ExtensionContext, Model, SentMessage
from kibitz.errors import BadSource, Notice
from kibitz.hub import Hub
from kibitz.memory import MemoryHandler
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
from kibitz.speech import Ear, Mouth, SpeechError
from kibitz.stores import Memory, Notes, Scope, Store
from kibitz.tools import tool

__all__ = [
    "AssistantMessage",
    "BadSource",
    "ChannelId",
    "ChatMessage",
    "Chunk",
    "Completion",
    "Ear",
    "ExtensionContext",
    "Hub",
    "Image",
    "Memory",
    "MemoryHandler",
    "Model",
    "Mouth",
    "Notes",
    "Notice",
    "Prompt",
    "Provider",
    "Restart",
    "RoleId",
    "Scope",
    "SentMessage",
    "SpeechError",
    "Store",
    "ToolCall",
    "ToolResult",
    "ToolSpec",
    "Usage",
    "UserId",
    "UserMessage",
    "command",
    "tool",
]
