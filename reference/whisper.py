"""transformers' Whisper: `python whisper.py MODEL CLIP...` prints a JSON list of transcripts, by its own defaults."""

import json
import sys

import numpy as np
import soundfile
import torch
import transformers


class Whisper:
    def __init__(self, name: str):
        self.processor = transformers.AutoProcessor.from_pretrained(name)
        self.network = transformers.WhisperForConditionalGeneration.from_pretrained(name).eval()

    @torch.inference_mode()
    def tokens(self, samples: np.ndarray, **options) -> list[int]:
        """Greedy. Past one window it needs timestamps."""
        whole = {"truncation": False, "padding": "longest"} if len(samples) > 480_000 else {}
        inputs = self.processor(samples, sampling_rate=16_000, return_tensors="pt", return_attention_mask=True, **whole)
        return self.network.generate(**inputs, return_timestamps=bool(whole), **options)[0].tolist()

    def text(self, samples: np.ndarray, **options) -> str:
        tokens = self.tokens(samples, **options)
        return self.processor.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False).strip()


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    model = Whisper(sys.argv[1])
    print(json.dumps([model.text(soundfile.read(clip, dtype="float32")[0]) for clip in sys.argv[2:]]))
