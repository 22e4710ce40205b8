"""Whisper on the CPU."""

import math
import zlib
from collections.abc import AsyncIterator
from functools import cache
from pathlib import Path

import ctranslate2
import numpy as np
from numpy.typing import NDArray

from kibitz.speech import SAMPLE_RATE, SpeechError
from kibitz_runtime.config.speech import EarConfig, SpeechConfig
from kibitz_speech import models
from kibitz_speech.audio import MODEL_RATE, resample, to_floats
from kibitz_speech.ears.spectrogram import spectrogram
from kibitz_speech.ears.vocabulary import Vocabulary
from kibitz_speech.local import Runner

_FULL_SECONDS = 30
"""The window that Whisper was trained on."""
_SHORT_SECONDS = 10
"""Several times quicker, and in English as exact. With a shorter one, the model repeats itself."""
_MOST_TOKENS = 448
_NO_SPEECH = 0.4
_REPETITIVE = 2.4
"""Text that compresses by this factor is a loop."""


class WhisperEar:
    def __init__(self, config: EarConfig, speech: SpeechConfig) -> None:
        self._runner = Runner(models.whisper(config.model), _load, speech.threads)
        self._language = speech.language.partition("-")[0]

    async def hear(self, audio: bytes) -> AsyncIterator[str]:
        if text := await self._runner.run(lambda engine: engine.transcribe(audio, self._language)):
            yield text


class _Engine:
    def __init__(self, folder: Path, threads: int) -> None:
        # Two at once: one for calls and one for files.
        self._model = ctranslate2.models.Whisper(str(folder), inter_threads=2, intra_threads=threads)
        self._vocabulary = Vocabulary(folder)

    def transcribe(self, audio: bytes, language: str) -> str:
        if not self._vocabulary.has_language(language):
            raise SpeechError(f"Whisper knows no language `{language}`. Check speech.language.")
        samples = to_floats(resample(audio, SAMPLE_RATE, MODEL_RATE))[: _FULL_SECONDS * MODEL_RATE]
        window = max(_SHORT_SECONDS, math.ceil(len(samples) / MODEL_RATE) + 2)
        if language == "en" and window < _FULL_SECONDS:
            text = self._decode(samples, language, window)
            if not _loops(text):
                return text
        return self._decode(samples, language, _FULL_SECONDS)

    def _decode(self, samples: NDArray[np.float32], language: str, window: int) -> str:
        features = spectrogram(np.pad(samples, (0, window * MODEL_RATE - len(samples))), self._model.n_mels)
        task = [f"<|{language}|>", "<|transcribe|>"] if self._model.is_multilingual else []
        [result] = self._model.generate(
            ctranslate2.StorageView.from_array(features[None]),
            [["<|startoftranscript|>", *task, "<|notimestamps|>"]],
            beam_size=3,
            max_length=min(_MOST_TOKENS, 64 + 24 * len(samples) // MODEL_RATE),  # half of it is for text
            return_no_speech_prob=True,
        )
        if result.no_speech_prob > _NO_SPEECH:
            return ""
        return self._vocabulary.text_of(result.sequences[0])


_load = cache(_Engine)


def _loops(text: str) -> bool:
    data = text.encode()
    return len(data) > _REPETITIVE * len(zlib.compress(data))
