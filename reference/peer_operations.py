"""PyTorch's side of the races of single operations. bench/runtimes/operations.ts has the same names."""

from collections.abc import Callable

import torch
from torch.nn import functional

Work = Callable[[], torch.Tensor]


def work_of(name: str, tensors: list[torch.Tensor], parameters: list[int]) -> Work:
    x, y, z = tensors + [None] * (3 - len(tensors))
    first = parameters[0] if parameters else None
    torch.set_grad_enabled(False)
    if name in LAYERS:
        return layer_step(LAYERS[name](x).to(x.device), x, first == 1)
    if prepare := {"monotonicAlign": monotonic_search, "resample": resampler, "logMel": log_mel}.get(name):
        return prepare(x)
    if name in ("indexSelect", "gather", "scatterAdd", "crossEntropy"):
        return indexed(name, x)
    if name == "stft":
        window = torch.hann_window(first).to(x)
        return lambda: torch.view_as_real(x.stft(*parameters, window=window, return_complex=True))
    return {
        **{each: getattr(x, each) for each in ("exp", "sin", "tanh", "sigmoid", "relu", "tril", "inverse")},
        "add": lambda: x + y,
        "chain": lambda: (x * y + 0.5 - y).abs().sqrt(),
        "where": lambda: torch.where(x > 0, x, y),
        "silu": lambda: functional.silu(x),
        "gelu": lambda: functional.gelu(x),
        "toFloat16": x.half,
        "toFloat32": x.float,
        "permute": lambda: x.permute(parameters).contiguous(),
        "concat": lambda: torch.cat([x, y], first),
        "pad": lambda: functional.pad(x, (3, 5)),
        "flip": lambda: x.flip(-1),
        "rand": lambda: torch.rand_like(x),
        "randn": lambda: torch.randn_like(x),
        "sum": lambda: x.sum(first),
        "max": lambda: x.amax(first),
        "std": lambda: x.std(first),
        "logSumExp": lambda: x.logsumexp(first),
        "argmax": lambda: x.argmax(first),
        "cumsum": lambda: x.cumsum(first),
        "softmax": lambda: x.softmax(first),
        "logSoftmax": lambda: x.log_softmax(first),
        "topk": lambda: x.topk(*parameters).values,
        "sort": lambda: x.sort().values,
        "matmul": lambda: x @ y,
        "solve": lambda: torch.linalg.solve(x, y),
        "layerNorm": lambda: functional.layer_norm(x, y.shape, y, z),
        "attention": lambda: functional.scaled_dot_product_attention(x, x, x, is_causal=first == 1),
        "relativeAttention": lambda: relative_attention(x, y),
        "conv1d": lambda: torch.conv1d(x, y, stride=first),
        "conv2d": lambda: torch.conv2d(x, y, stride=first, padding=1),
        "depthwise1d": lambda: torch.conv1d(x, y, padding="same", groups=y.size(0)),
        "depthwise2d": lambda: torch.conv2d(x, y, stride=2, padding=1, groups=y.size(0)),
        "maxPool2d": lambda: functional.max_pool2d(x, 2),
        "glu": lambda: functional.glu(x),
        "interpolate": lambda: functional.interpolate(x, first, mode="linear"),
        "chunk": lambda: x.unfold(1, 100, 50).mT.contiguous(),
        "quantize": lambda: quantize(x, y),
        "sample": lambda: sample(x, y, 0.9),
    }[name]


def indexed(name: str, x: torch.Tensor) -> Work:
    by_element = (torch.arange(x.numel(), device=x.device) * 7919 % min(x.shape)).view(x.shape)
    by_row = by_element.flatten()[: len(x)]
    return {
        "indexSelect": lambda: x.index_select(0, by_row),
        "gather": lambda: x.gather(1, by_element),
        "scatterAdd": lambda: x.scatter_add(1, by_element, x),
        "crossEntropy": lambda: functional.cross_entropy(x, by_row),
    }[name]


LAYERS = {
    "LSTM": lambda x: torch.nn.LSTM(x.size(-1), x.size(-1)),
    "GRU": lambda x: torch.nn.GRU(x.size(-1), x.size(-1)),
    "MultiheadAttention": lambda x: torch.nn.MultiheadAttention(x.size(-1), 8),
    "BatchNorm": lambda x: torch.nn.BatchNorm1d(x.size(1)),
    "GroupNorm": lambda x: torch.nn.GroupNorm(8, x.size(1)),
    "Dropout": lambda _: torch.nn.Dropout(0.1),
}


def layer_step(layer: torch.nn.Module, x: torch.Tensor, trains: bool) -> Work:
    """A layer's forward pass, or that and its backward pass."""
    torch.set_grad_enabled(trains)
    layer.train(trains)

    def work() -> torch.Tensor:
        layer.zero_grad()
        result = layer(x, x, x, need_weights=False) if isinstance(layer, torch.nn.MultiheadAttention) else layer(x)
        output = result[0] if isinstance(result, tuple) else result
        if output.requires_grad:
            output.backward(x)
        return output.detach()

    return work


def relative_attention(x: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
    scores, length = (x * x.size(-1) ** -0.5) @ positions.mT, x.size(-2)
    shifted = scores.as_strided((*scores.shape[:-1], length), (*scores.stride()[:-2], 2 * length - 2, 1), length - 1)
    return functional.scaled_dot_product_attention(x, x, x, shifted)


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
