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
from kibitz_speech.speakable import passages

_LONGEST_PASSAGE = 120
"""Piper needs about a megabyte for each character that it says at once."""


class PiperMouth:
    def __init__(self, config: MouthConfig, speech: SpeechConfig) -> None:
        self._runner = Runner(models.piper(config.voice), _load, speech.threads)

    async def speak(self, text: str) -> AsyncIterator[bytes]:
        sentences = await self._runner.run(lambda voice: _sentences(voice, text))
        while audio := await self._runner.run(lambda _voice: next(sentences, b"")):
            yield audio


def _sentences(voice: PiperVoice, text: str) -> Iterator[bytes]:
    # Piper takes what stands in double brackets for phonemes.
    for passage in passages(re.sub(r"[\[\]\0]", " ", text), _LONGEST_PASSAGE):
        for chunk in voice.synthesize(passage):
            yield resample(chunk.audio_int16_bytes, chunk.sample_rate, SAMPLE_RATE)


@cache
def _load(folder: Path, threads: int) -> PiperVoice:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Each would hold on to what the longest sentence needed.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    return PiperVoice(
        session=onnxruntime.InferenceSession(folder / "voice.onnx", options, ["CPUExecutionProvider"]),
        config=PiperConfig.from_dict(json.loads((folder / "voice.onnx.json").read_bytes())),
        download_dir=folder,
    )
