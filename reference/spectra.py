"""Writes test/fixtures/spectra.safetensors: PyTorch's answers for stft, logMel and interpolate, in float64."""

import json
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers.audio_utils import mel_filter_bank

FIXTURES = Path(__file__).parent.parent / "test/fixtures"
NAMES = {"nFft": "n_fft", "hopLength": "hop_length", "winLength": "win_length", "padMode": "pad_mode"}

STFT = [
    {"nFft": 400, "hopLength": 160, "window": "hann"},
    {"nFft": 64, "hopLength": 50, "winLength": 41, "window": "hann", "normalized": True, "padMode": "constant"},
    {"nFft": 37, "hopLength": 101, "center": False, "onesided": False},
    {"nFft": 45, "hopLength": 77, "winLength": 30},
    {"nFft": 1, "hopLength": 90},
]
MEL = [{}, {"nFft": 128, "hopLength": 99, "sampleRate": 8000, "nMels": 11, "fMin": 90, "fMax": 3500, "melScale": "htk"}]


def stft(x: torch.Tensor, options: dict) -> torch.Tensor:
    settings = {NAMES.get(name, name): value for name, value in options.items()}
    window = torch.hann_window if "window" in options else torch.ones
    settings["window"] = window(options.get("winLength", options["nFft"]), dtype=x.dtype)
    return torch.view_as_real(torch.stft(x, **settings, return_complex=True))


def log_mel(x: torch.Tensor, options: dict) -> torch.Tensor:
    size, rate, scale = options.get("nFft", 400), options.get("sampleRate", 16000), options.get("melScale", "slaney")
    band = options.get("fMin", 0), options.get("fMax", rate / 2)
    norm = "slaney" if scale == "slaney" else None
    filters = mel_filter_bank(size // 2 + 1, options.get("nMels", 80), *band, rate, norm, scale)
    power = stft(x, {"nFft": size, "hopLength": options.get("hopLength", 160), "window": "hann"}).square().sum(-1)
    return (torch.from_numpy(filters).T @ power).clamp(min=1e-10).log()


def interpolate(x: torch.Tensor, length: int) -> torch.Tensor:
    return torch.nn.functional.interpolate(x[None], length, mode="linear")[0]


if __name__ == "__main__":
    torch.manual_seed(0)
    x = torch.randn(2, 401, dtype=torch.float64, requires_grad=True)
    cases = [
        *[("stft", stft, options) for options in STFT],
        *[("logMel", log_mel, options) for options in MEL],
        *[("interpolate", interpolate, length) for length in (1, 97, 503)],
    ]
    tensors = {"x": x.detach()}
    for index, (_, function, argument) in enumerate(cases):
        result = function(x, argument)
        upstream = torch.arange(result.numel(), dtype=x.dtype).sin().view(result.shape)
        tensors[f"{index}"] = result.detach().contiguous()
        tensors[f"{index} gradient"] = torch.autograd.grad(result, x, upstream)[0]
    save_file(tensors, FIXTURES / "spectra.safetensors")
    (FIXTURES / "spectra.json").write_text(json.dumps([[name, argument] for name, _, argument in cases]) + "\n")
