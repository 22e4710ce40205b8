"""A command: `/roll`. The second mark lets the model roll dice too."""

import random
from typing import Annotated, Literal

from pydantic import Field

from kibitz import ExtensionContext, command, tool


@tool
@command
async def roll(
    ctx: ExtensionContext, dice: Annotated[int, Field(ge=1, le=20)] = 1, sides: Literal[6, 10, 20] = 6
) -> str:
    """Roll dice.

    Args:
        dice: How many, up to 20
        sides: The kind of die
    """
    rolls = [random.randint(1, sides) for _ in range(dice)]
    return f"{ctx.member_name} rolled {' + '.join(map(str, rolls))} = **{sum(rolls)}**"
