"""The ears that are somebody's server."""

from collections.abc import AsyncIterator

import httpx

from kibitz.speech import SpeechError
from kibitz_runtime.config.speech import EarConfig, SpeechConfig
from kibitz_speech.audio import MODEL_RATE, to_wav
from kibitz_speech.vendors import Vendor, required


class AzureEar:
    """The REST API for short audio."""

    def __init__(self, config: EarConfig, speech: SpeechConfig, http: httpx.AsyncClient) -> None:
        self._vendor = Vendor.azure(config, http, "stt")
        self._language = speech.language

    async def hear(self, audio: bytes) -> AsyncIterator[str]:
        answer = await self._vendor.json(
            "/speech/recognition/conversation/cognitiveservices/v1",
            params={"language": self._language, "format": "simple", "profanity": "raw"},
            headers={
                "Content-Type": f"audio/wav; codecs=audio/pcm; samplerate={MODEL_RATE}",
                "Accept": "application/json",
            },
            content=to_wav(audio),
        )
        match answer:
            case {"RecognitionStatus": "Success", "DisplayText": str(text)}:
                yield text
            case {"RecognitionStatus": "NoMatch" | "InitialSilenceTimeout" | "BabbleTimeout"}:
                return
            case _:
                raise SpeechError("Azure's recognition ended in an error.")


class OpenAIEar:
    def __init__(self, config: EarConfig, speech: SpeechConfig, http: httpx.AsyncClient) -> None:
        self._vendor = Vendor.openai(config, http)
        self._fields = {
            "model": required(config, "model"),
            "language": speech.language.partition("-")[0],
            "response_format": "json",
        }

    async def hear(self, audio: bytes) -> AsyncIterator[str]:
        files = {"file": ("speech.wav", to_wav(audio), "audio/wav")}
        match await self._vendor.json("/audio/transcriptions", data=self._fields, files=files):
            case {"text": str(text)}:
                yield text
            case _:
                raise SpeechError("The answer holds no transcript. Check base_url.")
