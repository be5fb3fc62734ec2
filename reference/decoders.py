"""The packages of requirements-decoders.txt as contenders: `python decoders.py PACKAGE`, in .peers/decoders."""

import multiprocessing
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from pyctcdecode import build_ctcdecoder
from torchaudio.functional import forced_align, merge_tokens
from torchaudio.models.decoder import ctc_decoder

from peer import Work, codes_of, operation, serve

PACKAGE, *FLAGS = sys.argv[1:]


def read_logits(path: str, classes: int) -> torch.Tensor:
    return torch.from_numpy(np.fromfile(path, np.float32)).view(1, -1, classes)


def best_path(input: str, shape: list[int], targets: list[list[int]]) -> Work:
    """It is given log probabilities, though Ossicle's time includes the softmax."""
    scores, labels = read_logits(input, shape[-1]).log_softmax(-1), torch.tensor(targets).int()
    return lambda: forced_align(scores, labels)[1].double().sum()


def word_spans(inputs: list[str], classes: int, targets: list[list[int]], delimiter: int) -> Work:
    """Each word's first frame and the one after its last."""
    edges = []
    for path, labels in zip(inputs, targets, strict=True):
        states, scores = forced_align(read_logits(path, classes).log_softmax(-1), torch.tensor([labels]).int())
        spans = merge_tokens(states[0], scores[0])
        breaks = [-1, *[place for place, span in enumerate(spans) if span.token == delimiter], len(spans)]
        edges += [(spans[a + 1].start, spans[b - 1].end) for a, b in zip(breaks, breaks[1:], strict=False)]
    return lambda: torch.tensor(edges)


def beam_search(inputs: list[str], tokens: list[str], lm: str, beam: int, weight: float, bonus: float) -> Work:
    """Its answer is the code points of the texts, a line each."""
    letters = [token.lower() for token in tokens]
    clips = [read_logits(path, len(tokens)) for path in inputs]
    make = with_pyctcdecode if PACKAGE == "pyctcdecode" else with_flashlight
    decode = make(letters, lm, beam, weight, bonus)
    return lambda: codes_of("\n".join(decode(clips)))


def words_of(lm: str) -> list[str]:
    """pyctcdecode's own reader misses the words that have no back-off, which doubles its errors."""
    section = Path(lm).read_text().split("-grams:")[1].split("\\")[0]
    return [line.split()[1] for line in section.splitlines() if line]


def with_pyctcdecode(letters: list[str], lm: str, beam: int, weight: float, bonus: float):
    decoder = build_ctcdecoder(letters, lm, words_of(lm), alpha=weight, beta=bonus)
    pool = multiprocessing.get_context("fork").Pool(2) if "pool" in FLAGS else None
    return lambda clips: decoder.decode_batch(pool, [clip[0].numpy() for clip in clips], beam_width=beam)


def with_flashlight(letters: list[str], lm: str, beam: int, weight: float, bonus: float):
    """It writes only the model's words, and takes its scores in log10."""
    words = sorted(word for word in words_of(lm) if set(word) <= set(letters))
    with tempfile.NamedTemporaryFile("w") as lexicon:
        lexicon.writelines(f"{word} {' '.join(word)} |\n" for word in words)
        lexicon.flush()
        settings = {"beam_size": beam, "beam_threshold": 25, "lm_weight": weight * np.log(10), "word_score": bonus}
        decoder = ctc_decoder(lexicon.name, letters, lm, blank_token=letters[0], **settings)
    return lambda clips: [" ".join(decoder(clip.log_softmax(-1))[0][0].words) for clip in clips]


if __name__ == "__main__":
    tasks = {"forcedAlign": best_path, "wordSpans": word_spans, "beam": beam_search, "operation": operation}
    serve(f"{PACKAGE} {version(PACKAGE)}", tasks)
