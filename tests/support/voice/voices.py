"""Gives the people in a test a voice and ears: the real Piper and Whisper."""

import re
from difflib import SequenceMatcher
from functools import cache

import numpy as np

from kibitz_runtime.config.speech import SpeechConfig
from kibitz_speech.backends import build_ears, build_mouths
from kibitz_speech.opus import OpusDecoder, OpusEncoder

_AUDIBLE = 300
_spoken = {}


@cache
def chains():
    return build_ears(SpeechConfig(), None), build_mouths(SpeechConfig(), None)


def encoded(audio):
    encoder = OpusEncoder()
    return encoder.encode(audio) + encoder.flush()


async def spoken(text):
    """Opus frames that end where the sound does."""
    if text not in _spoken:
        samples = np.frombuffer(b"".join([audio async for audio in chains()[1].speak(text)]), "<i2")
        _spoken[text] = encoded(samples[: np.flatnonzero(abs(samples) > _AUDIBLE)[-1]].tobytes())
    return _spoken[text]


async def transcribed(frames):
    return await chains()[0].transcribe(b"".join(map(OpusDecoder().decode, frames)))


def words(text):
    return re.findall(r"[a-z']+", text.lower())


def sounds_like(heard, said):
    """Piper never says a thing twice alike, so now and then a word is misheard."""
    return SequenceMatcher(None, " ".join(words(heard)), " ".join(words(said))).ratio() >= 0.85
