"""Writes test/fixtures/alignments.json: torchaudio's best paths through logits that a test can make again."""

import json
from pathlib import Path

import torch
from torchaudio.functional import forced_align

CLASSES = 29
SIZES = [(701, 53), (2999, 2411), (20011, 5003)]


def scrambled(count: int) -> torch.Tensor:
    """Whole numbers below 65,537, from arithmetic that is exact in JavaScript too."""
    index = torch.arange(count)
    return (index * index % 1_000_003 * 7919 + index * 104_729) % 65_537


def best_score(frames: int, labels: int) -> float:
    logits = (scrambled(frames * CLASSES).double() / 8192).view(1, frames, CLASSES)
    targets = (1 + scrambled(labels) % (CLASSES - 1)).view(1, labels).int()
    return forced_align(logits.log_softmax(-1), targets)[1].sum().item()


if __name__ == "__main__":
    cases = [{"frames": t, "labels": n, "classes": CLASSES, "score": best_score(t, n)} for t, n in SIZES]
    (Path(__file__).parent.parent / "test/fixtures/alignments.json").write_text(json.dumps(cases, indent=2) + "\n")
