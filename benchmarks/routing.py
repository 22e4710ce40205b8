"""The router's accuracy on two model-labelled sets of questions. Only `tuning` may be used to tune it."""

from pathlib import Path

from kibitz_agent.providers import route


def labelled(name: str) -> list[tuple[str, str]]:
    """Each line holds a tier, a language and a question."""
    lines = (Path(__file__).parent / "routing_sets" / f"{name}.tsv").read_text("utf-8").splitlines()
    return [
        (tier, text.replace("\\n", "\n")) for tier, _language, text in (line.split("\t") for line in lines)
    ]


def accuracy(name: str, only: str = "") -> float:
    right = [route(text) == tier for tier, text in labelled(name) if only in ("", tier)]
    return sum(right) / len(right)
