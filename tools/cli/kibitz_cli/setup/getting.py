"""Says what will be installed and how, installs it, and says what could not be."""

from collections.abc import Sequence

from kibitz_cli.setup.installers import Installer
from kibitz_cli.setup.needs import Need
from kibitz_cli.terminal import say
from kibitz_runtime.errors import StartupError


def announce(needs: Sequence[Need], installers: Sequence[Installer]) -> None:
    say("Kibitz will get what is missing:", style="bold")
    for need in needs:
        sources = [installer.source for installer in installers if installer.source in need.packages]
        how = "a download" if need.fetch else "no package manager here has it"
        if sources:
            how = f"{' '.join(need.packages[sources[0]])} from {', or else '.join(sources)}"
        say(f"  {need.what}, {need.why}: {how}")


def get(needs: Sequence[Need], installers: Sequence[Installer]) -> None:
    """Raises `StartupError` for what is required and could not be had, after trying for all."""
    left = [need for need in needs if need.fetch is None]
    for installer in installers:
        left = _install(left, installer)
    failures = [(need, _advice(need)) for need in left]
    for need in needs:
        try:
            if need.fetch is not None:
                need.fetch()
        except StartupError as error:
            failures.append((need, str(error)))
    for need, advice in failures:
        if not need.required:
            say(f"{advice} Kibitz runs without it.", style="yellow", stderr=True)
    if required := [advice for need, advice in failures if need.required]:
        raise StartupError("\n".join(required))


def _install(needs: list[Need], installer: Installer) -> list[Need]:
    """Returns what is still missing. Each goes alone, so that an unknown package holds back no other."""
    offered = [need for need in needs if installer.source in need.packages]
    if offered:
        installer.update()
    installed = [need for need in offered if installer.install(need.packages[installer.source])]
    return [need for need in needs if need not in installed]


def _advice(need: Need) -> str:
    packages = "; ".join(f"{source}: {' '.join(names)}" for source, names in need.packages.items())
    ways = [f"install it yourself ({packages})" if packages else "", need.otherwise]
    return f"Could not get {need.what}, {need.why}: {', or '.join(filter(None, ways))}."
