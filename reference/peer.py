"""PyTorch, or the package that is named, as a contender in the benchmark. bench/contender.ts describes the protocol."""

import json
import os
import sys
import time
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

import numpy as np
import torch

Work = Callable[[], torch.Tensor]

DEVICE = os.environ.get("BENCH_DEVICE", "cpu")
# Convolutions on CUDA would otherwise round their operands to ten bits, which is other work.
torch.backends.cudnn.allow_tf32 = False


def floats(path: str) -> torch.Tensor:
    return torch.from_numpy(np.fromfile(path, np.float32)).to(DEVICE)


def wav2vec2(input: str) -> Work:
    from real_model import RealModel

    model, samples = RealModel().to(DEVICE), floats(input).cpu()[None]
    return torch.inference_mode()(lambda: model(samples.to(DEVICE)).cpu())


def operation(name: str, inputs: list[dict], dtype: str, parameters: list[int]) -> Work:
    tensors = [floats(each["path"]).view(each["shape"]) for each in inputs]
    x, y, z = [each.to(getattr(torch, dtype), copy=True) for each in tensors] + [None] * (3 - len(tensors))
    torch.set_grad_enabled(False)
    if name in LAYERS:
        return layer_step(LAYERS[name](x.size(-1)).to(DEVICE), x, parameters == [1])
    if prepare := {"monotonicAlign": monotonic_search, "resample": resampler, "logMel": log_mel}.get(name):
        return prepare(x)
    return {
        "permute": lambda: x.permute(parameters).contiguous(),
        "topk": lambda: x.topk(*parameters).values,
        "matmul": lambda: x @ y,
        "chain": lambda: (x * y + 0.5 - y).abs().sqrt(),
        "softmax": lambda: x.softmax(-1),
        "layerNorm": lambda: torch.nn.functional.layer_norm(x, y.shape, y, z),
        "sum": lambda: x.sum(),
        "add": lambda: x + y,
        "depthwise1d": lambda: torch.conv1d(x, y, padding="same", groups=y.size(0)),
        "depthwise2d": lambda: torch.conv2d(x, y, stride=2, padding=1, groups=y.size(0)),
        "relativeAttention": lambda: relative_attention(x, y),
        "glu": lambda: torch.nn.functional.glu(x),
        "quantize": lambda: quantize(x, y),
        "sample": lambda: sample(x, y, 0.9),
    }[name]


LAYERS = {
    "LSTM": lambda width: torch.nn.LSTM(width, width),
    "GRU": lambda width: torch.nn.GRU(width, width),
    "MultiheadAttention": lambda width: torch.nn.MultiheadAttention(width, 8),
    "BatchNorm": lambda _: torch.nn.BatchNorm1d(256),
}


def layer_step(layer: torch.nn.Module, x: torch.Tensor, trains: bool) -> Work:
    """A layer's forward pass, or that and its backward pass."""
    torch.set_grad_enabled(trains)
    layer.train(trains)

    def work() -> torch.Tensor:
        layer.zero_grad()
        result = layer(x, x, x, need_weights=False) if isinstance(layer, torch.nn.MultiheadAttention) else layer(x)
        output = result[0] if isinstance(result, tuple) else result
        if trains:
            output.backward(x)
        return output.detach()

    return work


def relative_attention(x: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
    scores, length = (x * x.size(-1) ** -0.5) @ positions.mT, x.size(-2)
    shifted = scores.as_strided((*scores.shape[:-1], length), (*scores.stride()[:-2], 2 * length - 2, 1), length - 1)
    return torch.nn.functional.scaled_dot_product_attention(x, x, x, shifted)


def log_mel(x: torch.Tensor) -> Work:
    from transformers.audio_utils import mel_filter_bank

    filters = torch.tensor(mel_filter_bank(201, 80, 0, 8000, 16_000, "slaney", "slaney").T).to(x)
    window = torch.hann_window(400).to(x)
    return lambda: (filters @ x.stft(400, 160, window=window, return_complex=True).abs().square()).clamp(1e-10).log()


def quantize(x: torch.Tensor, codebook: torch.Tensor) -> torch.Tensor:
    indices = torch.cdist(x, codebook).argmin(1)
    codebook[indices]
    return indices


def sample(logits: torch.Tensor, uniforms: torch.Tensor, top_p: float) -> torch.Tensor:
    ordered, order = logits.softmax(-1).sort(descending=True)
    kept = ordered.masked_fill(ordered.cumsum(-1) - ordered >= top_p, 0)
    totals = torch.empty_like(kept).scatter_(1, order, kept).cumsum(-1)
    return torch.searchsorted(totals, uniforms[:, None] * totals[:, -1:], right=True)


def monotonic_search(scores: torch.Tensor) -> Work:
    """It is given its own layout, frames before tokens, and its mask, both made beforehand."""
    from monotonic_align import maximum_path

    arranged = scores.transpose(1, 2).contiguous()
    mask = torch.ones_like(arranged)
    return lambda: maximum_path(arranged, mask).transpose(1, 2)


def resampler(x: torch.Tensor) -> Work:
    """As ours, its filter is flat to 90% of the Nyquist rate, and 80 dB down from there on."""
    from torchaudio.transforms import Resample

    transform = Resample(44_100, 16_000, "sinc_interp_kaiser", lowpass_filter_width=48, rolloff=0.95, beta=7.86)
    return lambda: transform(x)


def codes_of(text: str) -> torch.Tensor:
    return torch.tensor([ord(character) for character in text])


def whisper(input: str, precision: str) -> Work:
    samples = np.fromfile(input, np.float32)
    if sys.argv[1] == "transformers":
        from whisper import Whisper

        model = Whisper("openai/whisper-base")
        return lambda: codes_of(model.text(samples, language="en"))
    from faster_whisper import WhisperModel

    folder = Path(__file__).parent.parent / ".peers/whisper-base-ct2"
    fast = WhisperModel(str(folder), "cpu", compute_type=precision, cpu_threads=torch.get_num_threads())
    greedy = {"language": "en", "beam_size": 1, "temperature": 0, "without_timestamps": True}
    return lambda: codes_of("".join(segment.text for segment in fast.transcribe(samples, **greedy)[0]).strip())


def ctc_loss(input: str, shape: list[int], targets: list[list[int]]) -> Work:
    batch, frames, _ = shape
    logits = floats(input).view(shape).transpose(0, 1).contiguous().requires_grad_()
    labels, sizes = torch.tensor(targets, device=DEVICE), ([frames] * batch, [len(each) for each in targets])

    def work() -> torch.Tensor:
        logits.grad = None
        torch.nn.functional.ctc_loss(logits.log_softmax(-1), labels, *sizes, reduction="sum").backward()
        return logits.grad.transpose(0, 1)

    return work


def training_step(input: str, targets: list[list[int]]) -> Work:
    """The same work as ours: no dropout of attention weights or of whole layers. Its answer is the loss before."""
    from real_model import RealModel

    model = RealModel(attention_dropout=0.0, layerdrop=0.0).network.to(DEVICE)
    model.freeze_feature_encoder()
    clips, labels = floats(input).view(len(targets), -1), torch.tensor(targets, device=DEVICE)
    inputs = (clips - clips.mean(1, keepdim=True)) / (clips.var(1, keepdim=True, correction=0) + 1e-7).sqrt()
    torch.nn.init.zeros_(model.wav2vec2.masked_spec_embed)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-6, weight_decay=0, fused=True)
    with torch.no_grad():
        before = model.eval()(inputs, labels=labels).loss / labels.numel()

    def work() -> torch.Tensor:
        (model.train()(inputs, labels=labels).loss / labels.numel()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()
        return before

    return work


TASKS = {
    "wav2vec2": wav2vec2,
    "operation": operation,
    "ctcLoss": ctc_loss,
    "trainingStep": training_step,
    "whisper": whisper,
}


def serve(version: str, tasks: dict[str, Callable[..., Work]]) -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if request["do"] == "prepare":
            torch.set_num_threads(request["threads"])
            work = tasks[request["task"]](**request["settings"])
            work().float().cpu().numpy().tofile(request["answer"])
            reply = {"version": version}
        else:
            start = time.perf_counter()
            for _ in range(request["calls"]):
                work()
            if DEVICE == "cuda":
                torch.cuda.synchronize()
            reply = {"milliseconds": (time.perf_counter() - start) * 1000 / request["calls"]}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    card = f", {torch.cuda.get_device_name()}" if DEVICE == "cuda" else ""
    pytorch = f"PyTorch {torch.__version__}{card}"
    serve(f"{sys.argv[1]} {metadata.version(sys.argv[1])}" if sys.argv[1:] else pytorch, TASKS)
