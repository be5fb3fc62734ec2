"""Runs transformers over an audiofolder.

For each clip it writes the logits, computed in float32 and in float64, into the output folder. It also writes
summary.json, with the error counts as jiwer gives them.
"""

import csv
import json
import sys
from pathlib import Path

import jiwer
import soundfile
import torch
import transformers

from real_model import RealModel


def main(dataset: Path, output: Path) -> None:
    output.mkdir(parents=True, exist_ok=True)
    single, double = RealModel(), RealModel(dtype=torch.float64)
    with open(dataset / "metadata.csv", newline="") as table:
        rows = list(csv.DictReader(table))
    hypotheses = []
    for row in rows:
        samples, _ = soundfile.read(dataset / row["file_name"], dtype="float32")
        logits = single.logits(samples)
        logits.numpy().tofile(output / f"{row['file_name']}.float32")
        double.logits(samples).float().numpy().tofile(output / f"{row['file_name']}.float64")
        hypotheses.append(single.text(logits))

    references = [row["transcription"] for row in rows]
    wer, cer = jiwer.wer(references, hypotheses), jiwer.cer(references, hypotheses)
    summary = {"transformers": transformers.__version__, "wer": wer, "cer": cer}
    (output / "summary.json").write_text(json.dumps(summary))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
