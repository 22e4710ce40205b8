"""Local models: downloaded and converted once, into the user's cache folder."""

import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from kibitz_runtime.errors import StartupError

_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def is_prepared(name: str) -> bool:
    """The name is that of a Hugging Face repository, with or without `local:` before it."""
    return _folder(name).is_dir()


def prepare(name: str) -> Path:
    """Return the model's folder. The first time, this downloads the model, with a progress bar."""
    folder = _folder(name)
    if folder.is_dir():
        return folder
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read when huggingface_hub is imported
    from kibitz_agent.providers.local.conversion import convert, download

    source = download(name.removeprefix("local:"))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent, prefix=".converting-") as scratch:
            converted = Path(scratch) / "model"
            convert(source, converted)
            converted.rename(folder)
    except OSError as error:
        if not folder.is_dir():  # if it is, another process was quicker
            raise StartupError(
                f"Cannot write the model to {folder.parent} ({error.strerror}). "
                "Make room there, or set XDG_CACHE_HOME to another folder."
            ) from None
    return folder


def _folder(name: str) -> Path:
    repository = name.removeprefix("local:")
    if not _REPOSITORY.fullmatch(repository):
        raise StartupError(
            f"`{repository}` is not a Hugging Face repository. "
            "Name one such as local:HuggingFaceTB/SmolLM2-360M-Instruct."
        )
    return user_cache_path("kibitz") / "models" / "v1" / repository.replace("/", "--")
