"""How far a crawl follows a site that never ends, and how much it reads about the site."""

import pytest
from aiohttp import web

from checks.limits.cases import cases
from checks.limits.test_knowledge import INDEXING, add
from tests.support.processes import eventually
from tests.support.site import Site, html, sitemap

HOME = html("Home", "Welcome")


async def crawl(club, within, site):
    async with site:
        with within(**INDEXING):
            return await add(club, url=site.url, whole_site=True)


def chain(prefix, length):
    """The first page leads to so many, each of which links only to the next."""

    def page(request):
        if not request.path_qs.startswith(prefix):
            return 404
        number = int(request.path_qs.removeprefix(prefix))
        return html(f"Round {number}", "No games yet.", [f"{prefix}{number + 1}"] * (number < length))

    site = Site({"/": html("Home", "Welcome", [f"{prefix}1"])})
    site.otherwise = page
    return site


@pytest.mark.parametrize("length", [12, 13, 10**9])
async def test_series_of_12_pages(club, within, length):
    """The series starts after the page that the first one links to."""
    said = await crawl(club, within, chain("/calendar?month=", 1 + length))
    assert ", 14 pages" in said and ("endless series" in said) == (length > 12), said


@pytest.mark.parametrize("length", [100, 101, 10**9])
async def test_100_links_in_a_row(club, within, length):
    said = await crawl(club, within, chain("/round/", length))
    assert ", 101 pages" in said and ("endless series" in said) == (length > 100), said


@pytest.mark.parametrize("count", [200, 201, 10_000])
async def test_200_sitemaps(club, within, count):
    """Only the last one lists a page."""
    names = [f"/maps/{number}.xml" for number in range(count)]
    site = Site(dict.fromkeys(names, sitemap([])) | {names[-1]: sitemap(["/last"])})
    site.pages |= {"/": HOME, "/last": html("Last", "A game.")}
    site.pages["/robots.txt"] = "".join(f"Sitemap: {name}\n" for name in names)
    said = await crawl(club, within, site)
    assert sum(path.startswith("/maps/") for path in site.paths) == 200
    assert (", 2 pages" if count <= 200 else ", 1 page,") in said, said


@pytest.mark.parametrize("size", [512_000, 512_001, 100_000_000])
async def test_robots_file_of_512_kilobytes(club, within, size):
    """Its rule is in its last bytes."""
    rule = "\nDisallow: /rules"
    pages = {"/": html("Home", "Welcome", ["/rules"]), "/rules": html("Rules", "A game.")}
    site = Site(pages | {"/robots.txt": "User-agent: *\n#".ljust(size - len(rule)) + rule})
    said = await crawl(club, within, site)
    assert (", 1 page," if size <= 512_000 else ", 2 pages") in said, said


@cases(("seconds", "waits"), {"59 min": (3540, True), "61 min": (3660, False), "a year": (31_536_000, False)})
async def test_wait_of_an_hour_for_a_site(club, within, seconds, waits):
    busy = {"/rules": lambda request: web.Response(status=429, headers={"Retry-After": str(seconds)})}
    async with Site({"/": html("Home", "Welcome", ["/rules"])} | busy) as site:
        with within(**INDEXING):
            club.discord.command(club.ada, club.general, "knowledge add", url=site.url, whole_site=True)
            await eventually(lambda: "/rules" in site.paths)

            async def is_listed():
                said = await club.run(club.ada, "knowledge list")
                return ("1 done, 1 to go" if waits else "wait for over an hour") in said

            await eventually(is_listed)
        assert site.paths.count("/rules") == 1
        await club.run(club.ada, "knowledge remove", name=site.host)
