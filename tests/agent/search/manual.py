"""The manual of a made-up chess server."""

from kibitz_agent.knowledge.pages import SourcePage

INSTALL, PORTS = "https://gambit.example/install", "https://gambit.example/ports"
PORT = "The server listens on port 7431 unless you set another."
WINDOWS = "Run `winget install gambit` in a terminal, and restart it."
_TEXTS = {
    "Install": f"## Linux\nRun `apt install gambit` as root.\n## Windows\n{WINDOWS}",
    "Ports": f"## Default port\n{PORT}\n## Firewalls\nAllow TCP from your players' network.",
    "Building": (
        "## Caches\nWith no cache, the cache folder is empty and no cache is read.\n"
        "## Flags\nPass `--no-cache` to compile everything anew."
    ),
    "Clients": (
        "## Retries\nA client retries up to a max. The retries stop at the max number of retries.\n"
        "## Settings\n`client.max_retries` is 3 by default."
    ),
    "Errors": "## E1101\nThe clock ran out before the first move.\n## E1102\nThe board has two white kings.",
    "Membership": "## Cost\nMembership costs 42 euros a year.\n## Tournaments\nWe play every Thursday.",
}
PAGES = [
    SourcePage(
        path=title.lower(), title=title, url=f"https://gambit.example/{title.lower()}", markdown=markdown
    )
    for title, markdown in _TEXTS.items()
]
