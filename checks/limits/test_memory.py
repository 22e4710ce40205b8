"""How much an extension may have remembered, and how much a member gets back in an export."""

import random
from io import BytesIO
from zipfile import ZipFile

import pytest
from PIL import Image

from checks.limits.cases import cases
from kibitz_sandbox.messages import File
from tests.agent.files.samples import saved
from tests.support.memory import MemoryClub

LOWERED = {"defaults": {"turns_per_minute": 1000}}
"""Nothing is lowered. Memory is on, as it is by default."""


@pytest.mark.parametrize("size", [2000, 2001, 10**7])
async def test_extensions_note_of_2000_characters(club, within, size):
    with within(cpu=10, agent_cpu=5, megabytes=400):  # the first one loads the embedding model
        said = await club.run(club.ann, "note", size=size)
    assert said == "Kept." if size <= 2000 else "1 to 2,000 characters" in said


@cases(("count", "fits"), {"5 pictures": (5, True), "30 pictures": (30, False)})
async def test_export_with_7_megabytes_of_files(club, within, count, fits):
    noise = saved(Image.frombytes("RGB", (1000, 1000), random.Random(0).randbytes(3_000_000)), "JPEG")
    for _ in range(count // 5):
        answer = await club.ask("Keep these.", files=[File(f"{number}.jpg", noise) for number in range(5)])
        assert answer.content == "Done."
    with within():
        await club.outcome(asking := club.discord.command(club.ann, club.general, "privacy export"))
    _, *pictures = ZipFile(BytesIO(asking.response.files[0].data)).infolist()
    room = 7_000_000 - sum(each.file_size for each in pictures)
    assert room >= 0 and (len(pictures) == count if fits else room < pictures[0].file_size)


@pytest.mark.parametrize("count", [8, 9, 24])
async def test_8_memories_in_a_prompt(stack, within, count):
    club = MemoryClub(stack)
    for number in range(count):
        await club.tell(f"My rook number {number} is made of {number} kinds of boxwood.")
    with within():
        prompt = await club.prompt_for("What is my rook made of?")
    assert prompt.count("kinds of boxwood") == 8
