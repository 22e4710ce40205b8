"""What drawing costs: CPU for tables and diagrams, the wait for a plain answer meanwhile, and memory."""

import asyncio
import io
import random
import statistics
import string
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from PIL import Image, ImageDraw
from structlog.testing import capture_logs

from benchmarks.report import report
from kibitz_agent.rendering import NotDrawn, Renderer
from kibitz_agent.rendering.rows import read_table
from kibitz_contracts.chat import Place
from kibitz_contracts.render import Table
from kibitz_render import dependencies, fonts
from kibitz_render.tables.pages import draw_table, warm_up
from kibitz_render.themes import THEMES
from kibitz_runtime.config.limits import Limits
from kibitz_storage.blobs import Blobs
from tests.render.samples import DIAGRAMS
from tests.support.stack import open_stack

PLACE = Place(channel_id=1)
RANDOM = random.Random(1)
MEGABYTES = {"merman": 200, "browser": 600}


def new_table(rows: int, columns: int, *, emoji: bool = False) -> str:
    """Never the same twice, so no cache of cells or words can help."""

    def cell(column: int) -> str:
        if column % 2:
            return f"{RANDOM.uniform(0, 9999):,.1f}"
        word = "".join(RANDOM.choices(string.ascii_lowercase, k=RANDOM.randint(5, 10))).capitalize()
        return f"{RANDOM.choice('✅❌🎉🚀🔥')} {word}" if emoji and column == 0 else word

    body = [[cell(column) for column in range(columns)] for _ in range(rows)]
    lines = [[cell(2) for _ in range(columns)], ["---"] * columns, *body]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def with_draw_text(table: Table) -> None:
    """The baseline: one font, no wrapping, RGB, and Pillow's default PNG."""
    font, rows = fonts.font("NotoSans", 28), (table.header, *table.rows)
    widths = [max(map(font.getlength, column)) + 44 for column in zip(*rows, strict=True)]
    image = Image.new("RGB", (int(sum(widths)), 58 * len(rows)), THEMES["dark"].background)
    draw = ImageDraw.Draw(image)
    for number, row in enumerate(rows):
        for column, text in enumerate(row):
            draw.text((sum(widths[:column]) + 22, 58 * number + 9), text, THEMES["dark"].foreground, font)
    image.save(io.BytesIO(), "PNG")


def cpu_ms(draw: Callable[[Table], object], sources: list[str]) -> float:
    times = []
    for source in sources:
        began = time.process_time()
        draw(read_table(source.split("\n")))
        times.append(time.process_time() - began)
    return 1000 * statistics.median(times)


def tables() -> None:
    warm_up()  # as a worker does before it takes its first job
    ours = partial(draw_table, colours=THEMES["dark"], max_pixels=16_000_000)
    for rows, columns, emoji, target in ((10, 5, False, 10), (50, 8, False, 60), (10, 5, True, 40)):
        sources = [new_table(rows, columns, emoji=emoji) for _ in range(41)]
        name = f"Table {rows}x{columns}{' with emoji' * emoji}, CPU p50"
        baseline = cpu_ms(with_draw_text, sources[:7])
        report(name, cpu_ms(ours, sources), "ms", most=target, beside=f"draw.text {baseline:.0f}")


def drawing_processes() -> list[psutil.Process]:
    """The render worker, with all that it has started."""
    (worker,) = (child for child in psutil.Process().children() if "render" in child.cmdline())
    return [worker, *worker.children(recursive=True)]


def their_cpu_seconds() -> float:
    return sum(sum(process.cpu_times()[:4]) for process in drawing_processes())


def their_megabytes() -> float:
    """Proportional where the system reports it, since Chromium's processes share much."""
    usages = (process.memory_full_info() for process in drawing_processes())
    return sum(getattr(usage, "pss", usage.uss) for usage in usages) / 1e6


async def diagrams(renderer: Renderer, engine: str) -> None:
    rounds, times = 5, []
    for source in DIAGRAMS.values():
        await renderer.draw("diagram", source)
        began = their_cpu_seconds()
        for _ in range(rounds):
            await renderer.draw("diagram", f"{source}\n%% {RANDOM.random()}")
        times.append(1000 * (their_cpu_seconds() - began) / rounds)
    report(f"Diagram with {engine}, CPU p50 of {len(times)} kinds", statistics.median(times), "ms", most=80)
    report("  Memory of the worker and its processes", their_megabytes(), "MB", most=MEGABYTES[engine])


async def plain_answers(renderer: Renderer, until: asyncio.Future[object]) -> list[float]:
    """How late a plain answer that is due every 2 ms is laid out."""
    waits = []
    while not until.done():
        due = time.perf_counter() + 0.002
        await asyncio.sleep(0.002)
        await renderer.parts("A plain answer. " * 40, PLACE, theme="dark")
        waits.append(1000 * (time.perf_counter() - due))
    await until
    return waits


async def beside_a_large_table(renderer: Renderer) -> None:
    idle = await plain_answers(renderer, asyncio.create_task(asyncio.sleep(0.5)))
    large = asyncio.create_task(renderer.parts(new_table(500, 8), PLACE, theme="dark"))
    waits = await plain_answers(renderer, large)
    beside = f"worst {max(waits):.0f}; when idle {statistics.median(idle):.1f}"
    report("  A plain answer while 500 rows are drawn, p50", statistics.median(waits), "ms", beside=beside)


async def refusals(renderer: Renderer) -> None:
    before, times = their_megabytes(), []
    for kind, source in [
        ("table", new_table(2000, 8)),
        ("diagram", "flowchart TD\n" + "A --> B\n" * 10_000),
    ] * 10:
        began = time.perf_counter()
        with suppress(NotDrawn):
            await renderer.draw(kind, source)
        times.append(1000 * (time.perf_counter() - began))
    beside = f"memory {their_megabytes() - before:+.0f} MB"
    report("  Refusing 2,000 rows or 80,000 characters, worst", max(times), "ms", beside=beside)


async def run() -> None:
    tables()
    with capture_logs():  # or each refusal would be printed among the figures
        await with_workers()


async def with_workers() -> None:
    for engine in filter(None, map(dependencies.diagram_engine, MEGABYTES)):
        with TemporaryDirectory() as folder:
            async with open_stack(Path(folder), config={"render": {"engine": engine}}) as stack:
                await stack.start("render")
                renderer = Renderer(stack.broker, Blobs(stack.broker, Limits()), Limits())
                await diagrams(renderer, engine)
                await beside_a_large_table(renderer)
                await refusals(renderer)
                await stack.render.terminate()
