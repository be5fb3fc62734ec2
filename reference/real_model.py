"""wav2vec2-base-960h in transformers, as the reference that Ossicle is compared with."""

import numpy as np
import torch
from transformers import AutoModelForCTC, AutoProcessor

NAME = "facebook/wav2vec2-base-960h"


class RealModel(torch.nn.Module):
    """From raw samples, [1, length], to logits, so that peers do the same work as Ossicle."""

    def __init__(self, **options):
        super().__init__()
        self.processor = AutoProcessor.from_pretrained(NAME)
        self.network = AutoModelForCTC.from_pretrained(NAME, **options)
        self.eval()

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        centred = samples - samples.mean()
        return self.network(centred / (centred.square().mean() + 1e-7).sqrt()).logits

    def logits(self, samples: np.ndarray) -> torch.Tensor:
        """Through the model's own processor."""
        inputs = self.processor(samples, sampling_rate=16_000, return_tensors="pt").input_values
        with torch.inference_mode():
            return self.network(inputs.to(self.network.dtype)).logits

    def text(self, logits: torch.Tensor) -> str:
        return self.processor.batch_decode(logits.argmax(-1))[0]
