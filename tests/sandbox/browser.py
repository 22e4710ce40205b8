"""Chromium, with a stand-in for its microphone."""

import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright


@asynccontextmanager
async def open_browser(microphone=None):
    """The microphone plays that WAV file once, or else beeps."""
    flags = ["--use-fake-device-for-media-stream", "--deny-permission-prompts"]
    flags += [f"--use-file-for-fake-audio-capture={microphone}%noloop"] if microphone else []
    async with async_playwright() as playwright:
        executable = shutil.which("chromium") or "chromium"
        yield await playwright.chromium.launch(executable_path=executable, args=flags)
