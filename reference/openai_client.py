"""Calls every route and format of a server through OpenAI's Python client, and prints what it parsed as JSON."""

import json
import sys
from pathlib import Path

import openai

base_url, api_key, speech, foreign, text = sys.argv[1:]
# Strict validation checks each answer against the client's own types.
client = openai.OpenAI(base_url=base_url, api_key=api_key, _strict_response_validation=True)
request = {"file": Path(speech), "model": "whisper-1", "temperature": 0, "language": "en"}
transcribe, translate = client.audio.transcriptions.create, client.audio.translations.create
FORMATS = ["json", "verbose_json", "text", "srt", "vtt"]


def plain(result):
    return result if isinstance(result, str) else result.model_dump()


try:
    transcribe(**{**request, "model": "absent"})
except openai.NotFoundError as error:
    refusal = error.code

results = {
    "transcriptions": {name: plain(transcribe(**request, response_format=name)) for name in FORMATS},
    "translations": {
        name: plain(translate(file=Path(foreign), model="whisper-1", response_format=name)) for name in FORMATS
    },
    "timed": plain(transcribe(**request, response_format="verbose_json", timestamp_granularities=["word", "segment"])),
    "stream": [plain(event) for event in transcribe(**request, stream=True, include=["logprobs"])],
    "models": [client.models.retrieve(model.id).id for model in client.models.list()],
    "alignment": client.post(
        "/audio/alignments",
        cast_to=str,
        body={"text": text, "response_format": "srt"},
        files=[("file", Path(speech))],
        options={"headers": {"Content-Type": "multipart/form-data"}},
    ),
    "refusal": refusal,
}
print(json.dumps(results))
