from tests.promises.snapshots import assert_kept
from tests.promises.surfaces import slash_commands


async def test_the_released_commands_are_still_registered(stack, request):
    await stack.start("gateway", "agent")
    assert_kept("slash_commands", slash_commands(stack.discord.commands), request)
