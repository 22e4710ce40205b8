"""Tools that take as long, and say as much, as they are told to."""

import asyncio

from kibitz import tool


@tool
async def wait(seconds: float) -> str:
    """Wait."""
    await asyncio.sleep(seconds)
    return "Waited."


@tool
def recite(characters: int) -> str:
    """Say a lot."""
    return "x" * characters
