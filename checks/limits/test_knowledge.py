"""How much knowledge a server may add: from sites, archives and extensions, and in the console."""

import asyncio
import re
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from checks.limits import bombs
from checks.limits.cases import cases
from kibitz_agent.providers.tokens import text_tokens
from kibitz_sandbox.messages import File
from tests.support.archives import zipped
from tests.support.console import ConsoleClub
from tests.support.helpdesk import FEE, HANDBOOK, KNOWN
from tests.support.site import Site, html, sitemap

SERVICES = ("console",)
LOWERED = {"knowledge": {"crawl_pages": 100, "server_pages": 150}}
"""Indexing 5,000 and 10,000 pages takes minutes. `make bench` reads a site of 3,000."""
INDEXING = {"cpu": 20, "agent_cpu": 10, "megabytes": 400}
MB = 1_000_000


@pytest.fixture
async def club(stack):
    """It has one page already, which must outlast every refusal."""
    club = ConsoleClub(stack)
    await add(club, file=HANDBOOK)
    await club.prompt_for(KNOWN[1])  # loads the local models, so that no trial pays for them
    await club.settled()
    yield club
    await club.settled()
    assert FEE in await club.prompt_for(KNOWN[1])


async def add(club, **options):
    interaction = club.discord.command(club.ada, club.general, "knowledge add", **options)
    await club.discord.until(
        lambda: interaction.answer and not interaction.answer.startswith("Reading"), timeout=300
    )
    return interaction.answer


def site_of(pages):
    site = Site({"/": html("Home", "Welcome"), "/sitemap.xml": sitemap(f"/p{n}" for n in range(pages - 1))})
    site.otherwise = lambda request: html(request.path, "A game.") if request.path.startswith("/p") else 404
    return site


def documents(count):
    return File("docs.zip", zipped({f"{number}.md": f"Game {number}." for number in range(count)}))


@pytest.mark.parametrize("pages", [100, 101, 50_000])
async def test_crawl_of_100_pages(club, within, pages):
    async with site_of(pages) as site:
        with within(**INDEXING):
            said = await add(club, url=site.url, whole_site=True)
    assert "100 pages, 100 passages" in said
    assert ("allows 100 pages from one site" in said) == (pages > 100), said
    assert len(site.requests) < 150


@pytest.mark.parametrize("servers", [1, 3])
async def test_4_requests_to_a_site_at_once(club, within, servers):
    clubs = [club, *(ConsoleClub(club.stack) for _ in range(servers - 1))]
    async with site_of(30) as site:
        site.latency = 0.2
        with within(**INDEXING):
            said = await asyncio.gather(*(add(each, url=site.url, whole_site=True) for each in clubs))
    assert site.most_at_once == 4 and all("30 pages" in each for each in said)


@cases(
    ("pages", "outcome"),
    {
        "at it": (149, "149 pages"),
        "one more": (150, "would add 150, and there is room for 149"),
        "50000": (50_000, "would add 50,000, and there is room for 149"),
    },
)
async def test_server_with_150_pages_from_an_archive(club, within, pages, outcome):
    file = documents(pages)
    with within(**INDEXING):
        assert outcome in await add(club, file=file)


async def test_server_with_150_pages_from_a_site_and_a_file(club, within):
    await add(club, file=documents(140))
    async with site_of(50_000) as site:
        with within(**INDEXING):
            said = await add(club, url=site.url, whole_site=True)
    assert ", 9 pages" in said and "as many pages as my operator allows" in said
    assert "there is room for 0" in await add(club, file=File("more.md", b"One more."))


def padded_zip(size):
    """Its documents have 20 MB each, mostly blank, and so are cheap to index."""
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED, compresslevel=3) as archive:
        for start in range(0, size, 20 * MB):
            archive.writestr(
                f"{start}.txt", (b"%d" % start).ljust(min(size - start, 20 * MB))[: size - start]
            )
    return file.getvalue()


@cases(
    ("build", "outcome"),
    {
        "200 MB": (lambda: padded_zip(200 * MB), "10 pages"),
        "a byte more": (lambda: padded_zip(200 * MB + 1), "unpacks to more than 200 MB"),
        "2 GB": (lambda: padded_zip(2000 * MB), "unpacks to more than 200 MB"),
        "100,000 files": (
            lambda: zipped({"a.md": "Hi."} | {f"{n}.png": "" for n in range(99_999)}),
            "1 page,",
        ),
        "one more": (lambda: zipped({f"{n}.png": "" for n in range(100_001)}), "more than 100,000 files"),
    },
)
async def test_archive_of_200_megabytes_and_100000_files(club, within, build, outcome):
    file = File("docs.zip", build())
    with within(**INDEXING):
        assert outcome in await add(club, file=file)


async def test_sitemap_of_1_gigabyte_as_gzip(club, within):
    pages = {
        "/": html("Home", "Welcome"),
        "/sitemap.xml.gz": bombs.deflated(bombs.pieces(1000 * MB, b"x"), bombs.GZIP),
    }
    async with Site(pages) as site:
        with within(**INDEXING):
            assert "1 page," in await add(club, url=site.url, whole_site=True)
    assert "/sitemap.xml.gz" in site.paths


@cases(
    ("pages", "outcome"),
    {
        "at it": (50, "50 pages"),
        "a million more": (51, "more than 50,000,000 characters"),
        "5 billion": (5000, "more than 50,000,000 characters"),
    },
)
async def test_extensions_source_of_50_million_characters(club, within, pages, outcome):
    await club.run(club.ada, "keep", key="pages", size=pages)
    with within(**INDEXING):
        assert outcome in await add(club, source="tools.megabytes")


@cases(
    ("sizes", "outcome"),
    {
        "25 MB": ([25 * MB], None),
        "a byte more": ([25 * MB + 1], "25 MB"),
        "two of 14 MB": ([14 * MB] * 2, "25 MB"),
        "300 MB": ([300 * MB], "25 MB"),
        "49 files beside the handbook": ([10] * 49, None),
        "51 files": ([10] * 51, "50 files"),
        "5000 files": ([10] * 5000, "50 files"),
    },
)
async def test_console_upload_of_25_megabytes_and_50_files(club, within, sizes, outcome):
    ada = await club.sign_in(club.ada)
    files = [("files", (f"{n}.txt", (b"Game %d." % n).ljust(size))) for n, size in enumerate(sizes)]
    with within(**(INDEXING | {"cpu": 25} if outcome is None else {"megabytes": 150})):
        response = await ada.post("/knowledge/files", files=files, timeout=600)
    if outcome:
        assert response.is_client_error and outcome in " ".join(
            re.findall(r"<main.*", response.text, re.DOTALL)
        )
    listed = await ada.read("/knowledge")
    assert all((f">{n}.txt<" in listed) == (outcome is None) for n in range(len(sizes)))


@pytest.mark.parametrize("count", [49, 50])
async def test_50_sources_in_a_server(club, within, count):
    """The handbook is one of them."""
    with within(**INDEXING):
        said = [await add(club, file=File(f"{n}.txt", b"Game %d." % n)) for n in range(count)]
    assert all(each.startswith("Added") for each in said[:49])
    assert all("allows a server 50 documents" in each for each in said[49:])


@cases(
    ("count", "words", "given"),
    {"6": (6, 0, 6), "7": (7, 0, 6), "140": (140, 0, 6), "140 long ones": (140, 1100, None)},
)
async def test_6_passages_and_4000_tokens_in_a_prompt(club, within, count, words, given):
    text = "# Rook {0}\n\n```\nThe rook of set {0} is made of boxwood.\n{1}\n```"
    pages = {f"{number}.md": text.format(number, "wood " * words) for number in range(count)}
    question = "What is the rook made of?"
    plain = await club.prompt_for(question)
    await add(club, file=File("sets.zip", zipped(pages)))
    await club.settled()
    with within():
        prompt = await club.prompt_for(question)
    assert prompt.count("made of boxwood") == given if given else "made of boxwood" in prompt
    assert text_tokens(prompt) - text_tokens(plain) < 4000


@pytest.mark.parametrize("length", [6000, 6001, 60_000])
async def test_code_block_of_6000_characters(club, within, length):
    block = "```\n" + ("move()\n" * length)[: length - 9] + "\n```\n"
    with within(**INDEXING):
        said = await add(club, file=File("code.md", f"# Code\n\n{block}".encode()))
    assert said.startswith("Added") and (" 1 passage," in said) == (length <= 6000), said


async def test_document_for_30_seconds(club, within):
    """docutils takes quadratic time for this one."""
    file = File("docs.zip", zipped({"slow.rst": "*a " * 60_000, "quick.md": "A game."}))
    with within(cpu=40, megabytes=400):
        said = await add(club, file=file)
    assert "1 page," in said and "takes too long to read" in said, said
