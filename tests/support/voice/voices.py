"""Gives the people in a call a voice and ears: the real Piper and Whisper."""

from difflib import SequenceMatcher

import numpy as np

from kibitz_speech.opus import FRAME_BYTES, OpusDecoder, OpusEncoder
from tests.speech.sounds import said, whisper, words

_AUDIBLE = 150


def encoded(audio):
    return OpusEncoder().encode(audio + bytes(-len(audio) % FRAME_BYTES))


async def spoken(text):
    """Opus frames that end where the sound does."""
    samples = np.frombuffer(await said(text), "<i2")
    return encoded(samples[: np.flatnonzero(abs(samples) > _AUDIBLE)[-1]].tobytes())


async def transcribed(frames):
    return await whisper().transcribe(b"".join(map(OpusDecoder().decode, frames)))


def sounds_like(heard, text):
    """Nearly the same words: Whisper may mishear one."""
    return SequenceMatcher(None, words(heard), words(text)).ratio() >= 0.85
