"""What PyTorch gives for the CTC loss and for fine-tuning, for fixtures.py to write."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
import transformers
from safetensors.torch import save_file


def scattered(count: int, limit: int) -> torch.Tensor:
    """Whole numbers below `limit` that look random. test/ctc/loss.test.ts makes the same."""
    index = torch.arange(count)
    return (index * index * 7919 + index * 104_729) % 10_007 % limit


# Frames, labels, and the bias added to the blank's logit.
LONG_CASES = {"random1000": (1000, 200, 0), "random5000": (5000, 1000, 0), "blank1000": (1000, 200, 20)}
CLASSES = 32
FRAME_STEP = 25


def write_ctc(folder: Path) -> None:
    """Losses in float64, with the gradient of every 25th frame; and a small batch under each reduction."""
    tensors = {}
    for name, (frames, count, lead) in LONG_CASES.items():
        logits = scattered(frames * CLASSES, 1024).view(frames, CLASSES).double() / 128
        logits[:, 0] += lead
        labels = scattered(count, CLASSES - 1) + 1
        loss = F.ctc_loss(logits.requires_grad_().log_softmax(-1), labels, [frames], [count], reduction="sum")
        loss.backward()
        tensors |= {f"{name}.loss": loss.detach(), f"{name}.gradient": logits.grad[::FRAME_STEP].contiguous()}

    tensors["batch.logits"] = torch.randn(13, 4, 7) * 2
    targets, lengths = [[0, 1, 1, 6], [], [5, 5, 5], [3, 2]], [13, 5, 4, 9]
    labels, counts = torch.tensor([label for each in targets for label in each]), [len(each) for each in targets]
    for reduction in ["mean", "sum", "none"]:
        logits = tensors["batch.logits"].double().requires_grad_()
        loss = F.ctc_loss(logits.log_softmax(-1), labels, lengths, counts, 4, reduction, zero_infinity=True)
        loss.backward(torch.arange(1.0, loss.numel() + 1).view(loss.shape))
        tensors |= {f"{reduction}.loss": loss.detach(), f"{reduction}.gradient": logits.grad}
    save_file(tensors, folder / "ctc.safetensors")


# test/support/training.ts has the same clips: seconds of the sample, and a transcript.
CLIPS = [(0, 6, "THE SEA IS THIN"), (1, 7.5, "NOON TO TEN"), (0.5, 7, "SHE HAS AN OASIS"), (2, 5, "HI")]
NO_RANDOMNESS = dict.fromkeys(
    ["hidden_dropout", "activation_dropout", "attention_dropout", "final_dropout", "layerdrop", "mask_time_prob"], 0.0
)
STEPS = 10


def write_finetuning(folder: Path, sample: np.ndarray) -> None:
    """Ten steps in float64 on all the clips at once, with the convolutions frozen in one model and not in the other."""
    for name, trains_convolutions in {"wav2vec2-group": False, "hubert-stable": True}.items():
        model = transformers.AutoModelForCTC.from_pretrained(folder / name, dtype=torch.float64, **NO_RANDOMNESS)
        processor = transformers.Wav2Vec2Processor.from_pretrained(folder / name)
        model.base_model.feature_extractor.requires_grad_(trains_convolutions)
        optimiser = torch.optim.AdamW(model.parameters(), lr=1e-3, weight_decay=0)
        losses = []
        for step in range(STEPS):
            optimiser.param_groups[0]["lr"] = 1e-3 * (STEPS - step) / STEPS
            loss = sum(clip_loss(model, processor, sample, *clip) for clip in CLIPS) / sum(len(c[2]) for c in CLIPS)
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimiser.step()
            losses.append(loss.item())
        weights = {key: value.detach().float() for key, value in model.named_parameters() if value.requires_grad}
        save_file(weights | {"losses": torch.tensor(losses)}, folder / name / "tuned.safetensors")


def clip_loss(model, processor, sample: np.ndarray, start: float, end: float, text: str) -> torch.Tensor:
    samples = sample[int(start * 16_000) : int(end * 16_000)]
    inputs = processor.feature_extractor(samples, sampling_rate=16_000, return_tensors="pt").input_values
    logits, labels = model(inputs.double()).logits[0], torch.tensor(processor.tokenizer(text).input_ids)
    return F.ctc_loss(logits.log_softmax(-1), labels, [len(logits)], [len(labels)], reduction="sum")
