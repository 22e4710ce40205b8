"""Piper on the CPU."""

import json
import re
from collections.abc import AsyncIterator, Iterator
from functools import cache
from pathlib import Path

import onnxruntime
from piper import PiperConfig, PiperVoice

from kibitz.speech import SAMPLE_RATE
from kibitz_runtime.config.speech import MouthConfig, SpeechConfig
from kibitz_speech import models
from kibitz_speech.audio import resample
from kibitz_speech.local import Runner


class PiperMouth:
    def __init__(self, config: MouthConfig, speech: SpeechConfig) -> None:
        self._runner = Runner(models.piper(config.voice), _load, speech.threads)

    async def speak(self, text: str) -> AsyncIterator[bytes]:
        sentences = await self._runner.run(lambda voice: _sentences(voice, text))
        while audio := await self._runner.run(lambda _voice: next(sentences, b"")):
            yield audio


def _sentences(voice: PiperVoice, text: str) -> Iterator[bytes]:
    # Piper takes what stands in double brackets for phonemes.
    for chunk in voice.synthesize(re.sub(r"[\[\]\0]", " ", text)):
        yield resample(chunk.audio_int16_bytes, chunk.sample_rate, SAMPLE_RATE)


@cache
def _load(folder: Path, threads: int) -> PiperVoice:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_cpu_mem_arena = False  # it would keep for good what the longest sentence needed
    return PiperVoice(
        session=onnxruntime.InferenceSession(folder / "voice.onnx", options, ["CPUExecutionProvider"]),
        config=PiperConfig.from_dict(json.loads((folder / "voice.onnx.json").read_bytes())),
        download_dir=folder,
    )
