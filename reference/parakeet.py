"""transformers' Parakeet: `python parakeet.py MODEL CLIP...` prints a JSON list of transcripts, each clip whole."""

import json
import sys
import warnings

import numpy as np
import scipy.signal
import soundfile
import torch
import transformers

RATE = 16_000


def load(name: str, **options) -> torch.nn.Module:
    """In float32, which the config of parakeet-ctc would not give."""
    is_ctc = transformers.AutoConfig.from_pretrained(name).model_type == "parakeet_ctc"
    head = transformers.ParakeetForCTC if is_ctc else transformers.ParakeetForTDT
    return head.from_pretrained(name, dtype=torch.float32, **options).eval()


class Parakeet:
    def __init__(self, name: str):
        self.processor = transformers.AutoProcessor.from_pretrained(name)
        self.network = load(name)

    @torch.inference_mode()
    def text(self, samples: np.ndarray) -> str:
        result = self.network.generate(**self.processor(samples, sampling_rate=RATE, return_tensors="pt"))
        tokens = getattr(result, "sequences", result)
        return self.processor.batch_decode(tokens, skip_special_tokens=True)[0].strip()


def read(path: str) -> np.ndarray:
    samples, rate = soundfile.read(path, dtype="float32")
    return samples if rate == RATE else scipy.signal.resample_poly(samples, RATE, rate).astype("float32")


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    warnings.simplefilter("ignore")
    model = Parakeet(sys.argv[1])
    print(json.dumps([model.text(read(clip)) for clip in sys.argv[2:]]))
