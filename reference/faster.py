"""faster-whisper with its speech filter: `python faster.py MODEL CLIP...` prints a JSON list of texts."""

import json
import sys

import soundfile
from faster_whisper import WhisperModel

model = WhisperModel(sys.argv[1], "cpu", compute_type="float32")
texts = []
for clip in sys.argv[2:]:
    segments, _ = model.transcribe(soundfile.read(clip, dtype="float32")[0], vad_filter=True, multilingual=True)
    texts.append("".join(segment.text for segment in segments).strip())
print(json.dumps(texts))
