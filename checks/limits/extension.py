"""An extension whose keys, buttons, hooks and runs are as long as it is told. Its file's name counts too."""

import asyncio
import time

from kibitz import Answered, Button, Page, before_turn, button, command, knowledge_source, on, outgoing


def seconds_after(word, text):
    return float(text.partition(f"{word} ")[2] or 0)


@command(ephemeral=True)
async def store(ctx, length: int) -> str:
    """Keep a value under a key of that length."""
    try:
        await ctx.get_state().set("k" * length, 1)
    except ValueError as error:
        return str(error)
    return f"Kept under {len(*await ctx.get_state().all())}."


@command(ephemeral=True)
async def offer(ctx, buttons: int = 1, label: int = 1, argument: int = 1) -> str:
    """Post that many buttons, with labels and arguments of that length."""
    try:
        made = [Button("L" * label, pick, str(number).zfill(argument)) for number in range(buttons)]
        await ctx.post("Pick one.", buttons=made)
    except ValueError as error:
        return str(error)[:500]
    return "Posted."


@button
async def pick(ctx, argument: str) -> str:
    """Tell the argument's length."""
    return f"Got {len(argument)}."


@before_turn
async def slow_answer(ctx, question: str) -> str | None:
    if seconds := seconds_after("before", question):
        await asyncio.sleep(seconds)
        return "Hooked."
    return None


@outgoing
def slow_rewrite(ctx, text: str) -> str:
    if seconds := seconds_after("outgoing", text):
        time.sleep(seconds)
        return "Hooked."
    return text


@on(Answered)
async def slow_listener(ctx, event: Answered) -> None:
    if seconds := seconds_after("listener", event.question):
        await asyncio.sleep(seconds)
        await ctx.post("Heard.")


@command(ephemeral=True)
async def delay(ctx, seconds: float) -> str:
    """Say how long the source takes."""
    await ctx.get_state().set("seconds", seconds)
    return "Kept."


@knowledge_source
async def slow_pages(ctx):
    await asyncio.sleep(await ctx.get_state().get("seconds"))
    yield Page("1", "Title", "A game.")
