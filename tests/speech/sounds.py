"""Audio for tests: speech from the real Piper, noises from numpy, and both as the files that people send."""

import io
import re
from functools import cache

import av
import numpy as np

from kibitz.speech import SAMPLE_RATE
from kibitz_runtime.config.speech import SpeechConfig
from kibitz_speech.audio import to_frame
from kibitz_speech.backends import build_ears, build_mouths

QUESTION = "What is the weather like in London today?"

_said = {}


@cache
def piper():
    return build_mouths(SpeechConfig(), http=None)


@cache
def whisper():
    return build_ears(SpeechConfig(), http=None)


async def collect(pieces):
    return b"".join([piece async for piece in pieces])


async def said(text):
    if text not in _said:
        _said[text] = await collect(piper().speak(text))
    return _said[text]


def words(text):
    return " ".join(re.findall(r"[\w']+", text.lower()))


def pcm(samples):
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


def times(seconds, rate=SAMPLE_RATE):
    return np.arange(round(seconds * rate)) / rate


def silence(seconds):
    return pcm(0 * times(seconds))


def tone(seconds, hertz=440, rate=SAMPLE_RATE):
    return pcm(0.3 * np.sin(2 * np.pi * hertz * times(seconds, rate)))


def hiss(seconds):
    return pcm(np.random.default_rng(1).normal(0, 0.1, len(times(seconds))))


def tune(seconds):
    """Plucked chords."""
    beat = times(0.25)
    roots = np.random.default_rng(1).choice([196, 220, 262, 294, 330], round(4 * seconds))
    chords = [sum(np.sin(2 * np.pi * root * step * beat) for step in (1, 1.25, 1.5, 2)) for root in roots]
    return pcm(np.concatenate([0.15 * chord * np.exp(-8 * beat) for chord in chords]))


def pitch_of(audio):
    samples = np.frombuffer(audio, "<i2")
    return np.abs(np.fft.rfft(samples)).argmax() * SAMPLE_RATE / len(samples)


def as_file(audio, container="ogg", codec="libopus", rate=SAMPLE_RATE, layout="mono", video=None, **options):
    file = io.BytesIO()
    with av.open(file, "w", container, container_options=options) as output:
        sound = output.add_stream(codec, rate, layout=layout)
        if video:
            pictures = output.add_stream(video, 1, width=16, height=16, pix_fmt="yuv420p")
            output.mux(pictures.encode(av.VideoFrame(16, 16, "yuv420p")) + pictures.encode(None))
        frame = to_frame(audio)
        frame.pts = 0
        output.mux(sound.encode(frame) + sound.encode(None))
    return file.getvalue()
