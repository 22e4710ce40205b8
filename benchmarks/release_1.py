"""Today's services beside release 1's, which come from git. They take turns, so both meet the same load."""

import statistics
import tempfile
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from benchmarks import chat, voice
from benchmarks.harness import add_askers, benchmark_stack
from benchmarks.report import report
from tests.support import release_1
from tests.support.voice.call import Lounge, open_voice_stack

RUNS = 5
SERVICES = ("gateway", "agent", "render")


async def compare(what, measure_today, measure_release_1):
    runs = [(await measure_today(), await measure_release_1()) for _ in range(1 + RUNS)]
    del runs[0]  # it makes the channels known, and loads the models
    today, before = map(sorted, zip(*runs, strict=True))
    beside = f"{today[0]:.1f} to {today[-1]:.1f}; "
    beside += f"release 1 {statistics.median(before):.1f}, {before[0]:.1f} to {before[-1]:.1f}"
    report(what, statistics.median(today), "ms", beside=beside)


async def compare_turns(source):
    async def first_words(stack, askers):
        return statistics.median(await chat.first_words_ms(stack, askers))

    async def cpu(stack, askers):
        return sum((await chat.cpu_ms_for_a_turn(stack, askers, rounds=3)).values())

    async with benchmark_stack(*SERVICES) as today, benchmark_stack(*SERVICES, old_source=source) as before:
        for what, measure, count in (
            ("First words in a known channel, p50", first_words, 40),
            ("CPU for a streamed turn", cpu, chat.AT_ONCE),
        ):
            each = (partial(measure, one, add_askers(one, count, channels=count)) for one in (today, before))
            await compare(what, *each)


async def compare_calls(source):
    async def first_audio(lounge, ann):
        lounge.model.script = lambda _: voice.ANSWER
        return statistics.median(await voice.waits_after(voice.QUESTIONS, lounge, ann))

    async with AsyncExitStack() as exits:
        each = []
        for old_source in (None, source):
            folder = Path(exits.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
            lounge = Lounge(await exits.enter_async_context(open_voice_stack(folder, old_source=old_source)))
            each.append(partial(first_audio, lounge, await lounge.start(lounge.ann)))
        await compare("End of a question to first audio, p50", *each)


async def run():
    with tempfile.TemporaryDirectory() as folder:
        source = release_1.extract(Path(folder))
        await compare_turns(source)
        await compare_calls(source)
