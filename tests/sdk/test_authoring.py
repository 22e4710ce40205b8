"""What an author works from: the guide, the examples and `kibitz.testing`."""

import io
import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from kibitz import Notice, command
from kibitz.testing import FakeContext, Post, ScriptedProvider, call

ROOT = Path(__file__).parents[2]
GUIDE = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/extensions.md").read_text(), re.DOTALL))
GUIDE_TESTS = re.findall(r"async def (test_\w+)", GUIDE)
assert GUIDE_TESTS


async def with_example(name, *answers):
    ctx = FakeContext(provider=ScriptedProvider(*answers))
    await ctx.load(ROOT / "examples" / name)
    return ctx


@pytest.mark.parametrize("name", GUIDE_TESTS)
async def test_the_guide_s_code_passes_its_own_tests(name):
    namespace = {"__name__": "guide"}
    exec(compile(GUIDE, "docs/extensions.md", "exec"), namespace)
    await namespace[name]()


async def test_the_example_tool_tells_the_time():
    ctx = await with_example("local_time.py")
    assert (await ctx.call_tool("local_time", zone="Asia/Tokyo")).endswith("(UTC+0900)")
    with pytest.raises(Notice, match="no time zone"):
        await ctx.call_tool("local_time", zone="Atlantis")


async def test_the_example_command_rolls_dice_for_members_and_models():
    ctx = await with_example("dice.py")
    for answer in await ctx.run_command("roll", dice=3), await ctx.call_tool("roll", dice=3):
        *rolls, total = map(int, re.findall(r"\d+", answer))
        assert (len(rolls), sum(rolls)) == (3, total)
    with pytest.raises(Notice, match="dice"):
        await ctx.run_command("roll", dice=21)


async def test_the_example_sub_agent_reads_in_a_loop_of_its_own():
    ctx = await with_example("researcher.py", call("read_url", url="a page"), "It is so.")
    ctx.hub.add_tool(lambda url: f"While {ctx.posts[0].text} shows, I read {url}.", name="read_url")
    assert await ctx.call_tool("research", question="Is it so?") == "It is so."
    prompt = ctx.provider.prompts[-1]
    assert [tool.name for tool in prompt.tools] == ["read_url"]
    assert prompt.messages[-1].text == "While -# Researching… shows, I read a page."
    assert (ctx.posts, ctx.notes) == ([], ["It is so."])


async def test_the_example_provider_answers():
    ctx = await with_example("out_of_office.py")
    assert "out of reach" in await ctx.get_provider("away").ask("Hello?")


async def test_the_fake_context_shows_what_the_channel_would():
    ctx = FakeContext()
    (picture,) = await ctx.render("mermaid", "pie")
    first, second = await ctx.send_text("One"), await ctx.send_file("a.png", picture, text="Two")
    await ctx.edit(second, "Three")
    await ctx.delete(first)
    assert ctx.posts == [Post("Three", "a.png", picture)]
    assert first.file_url is None and second.file_url.endswith("/a.png")
    assert Image.open(io.BytesIO(picture)).getpixel((0, 0)) == 0


async def test_the_fake_context_checks_levels_and_the_script_s_length():
    ctx = FakeContext()
    ctx.hub.add_command(command(permission="mod")(lambda: "Purged."), name="purge")
    with pytest.raises(Notice, match="level mod"):
        await ctx.run_command("purge")
    with pytest.raises(AssertionError, match="script"):
        await ctx.chat("Hello?")


def test_testing_imports_no_service():
    code = "import sys, kibitz.testing; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "kibitz" in loaded.split()
    assert not {"redis", "discord", "langchain_core", "kibitz_agent", "kibitz_runtime"} & set(loaded.split())
