"""Makes everything in test/fixtures. The audio files need ffmpeg, and the real model's logits a download."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import soundfile
import torch
import torch.nn.functional as F
import transformers
from safetensors.torch import load_file, save_file

from real_model import RealModel

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "test" / "fixtures"

TOKENS = ["<pad>", "<s>", "</s>", "<unk>", "|", *"ETAONIHS"]
# The real strides and kernels, with widths that are no multiple of a vector or a tile.
TINY = {
    "vocab_size": len(TOKENS),
    "conv_dim": [11, 13, 9, 9, 9, 9, 17],
    "hidden_size": 30,
    "intermediate_size": 37,
    "num_attention_heads": 3,
    "num_hidden_layers": 2,
    "num_conv_pos_embeddings": 8,
    "num_conv_pos_embedding_groups": 2,
}
STABLE = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
CHECKPOINTS = {
    "wav2vec2-group": ("Wav2Vec2", {}),
    "wav2vec2-stable": ("Wav2Vec2", {**STABLE, "num_conv_pos_embeddings": 7}),
    "hubert-group": ("Hubert", {"feat_proj_layer_norm": False, "conv_bias": True}),
    "hubert-stable": ("Hubert", STABLE),
}


def sample() -> np.ndarray:
    return soundfile.read(ROOT / "samples" / "welcome.flac", dtype="float32")[0]


def write_checkpoint(name: str, family: str, settings: dict) -> None:
    """A tiny random model, and in blocks.safetensors what each of its blocks makes of the sample's first 3 seconds."""
    folder = FIXTURES / name
    model = getattr(transformers, f"{family}ForCTC")(getattr(transformers, f"{family}Config")(**{**TINY, **settings}))
    for key, parameter in model.named_parameters():  # Norms start as 1 and biases as 0, which would hide a mix-up.
        scale = 0.1 if parameter.ndim == 1 else 1.5 * parameter[0].numel() ** -0.5
        parameter.data = torch.randn_like(parameter) * scale + ("norm.weight" in key or "original0" in key)
    extractor = transformers.Wav2Vec2FeatureExtractor(do_normalize=family == "Wav2Vec2")
    inputs = extractor(sample()[:48_000], sampling_rate=16_000, return_tensors="pt").input_values
    with torch.no_grad():  # Otherwise one class wins every frame.
        model.lm_head.bias -= model.eval()(inputs).logits[0].mean(0)
    model.save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({token: label for label, token in enumerate(TOKENS)}))
    tokenizer = transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json")
    transformers.Wav2Vec2Processor(extractor, tokenizer).save_pretrained(folder)

    base, blocks = model.base_model, {}
    watched = {
        "features": base.feature_extractor,
        "projection": base.feature_projection,
        **{f"layer{index}": layer for index, layer in enumerate(base.encoder.layers)},
        "transformer": base.encoder,
    }

    def watch(key: str, module: torch.nn.Module) -> None:
        def keep(_, inputs, output):
            blocks[key] = (output if torch.is_tensor(output) else output[0]).contiguous().clone()
            if key == "layer0":
                blocks["layerInput"] = inputs[0].contiguous().clone()

        module.register_forward_hook(keep)

    for key, module in watched.items():
        watch(key, module)
    with torch.no_grad():
        blocks["logits"] = model(inputs).logits
    save_file(blocks, folder / "blocks.safetensors")
    text = re.sub("<.*?>", "", tokenizer.decode(blocks["logits"][0].argmax(-1)))
    (folder / "text.json").write_text(json.dumps(" ".join(text.split())))


def write_half_precision() -> None:
    """wav2vec2-group in shards of float16 and bfloat16, with the logits of those rounded weights."""
    source, folder = FIXTURES / "wav2vec2-group", FIXTURES / "wav2vec2-half"
    folder.mkdir()
    for name in ["config.json", "vocab.json"]:
        shutil.copy(source / name, folder)
    weights = sorted(load_file(source / "model.safetensors").items())
    weight_map = {}
    for index, dtype in enumerate([torch.float16, torch.bfloat16]):
        shard = {key: value.to(dtype) for key, value in weights[index::2]}
        name = f"model-0000{index + 1}-of-00002.safetensors"
        save_file(shard, folder / name, {"format": "pt"})
        weight_map |= dict.fromkeys(shard, name)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": weight_map}))
    model = transformers.Wav2Vec2ForCTC.from_pretrained(folder, dtype=torch.float32)
    inputs = transformers.Wav2Vec2FeatureExtractor()(sample()[:48_000], sampling_rate=16_000, return_tensors="pt")
    with torch.no_grad():
        save_file({"logits": model(inputs.input_values).logits}, folder / "blocks.safetensors")


def fused(a, b):
    return F.gelu(a * b + 0.5) / (b.abs() + 1).sqrt() - torch.maximum(a, b).exp().erf()


# test/operations.test.ts has the same table. Each entry is a function, and the shapes of its inputs.
OPERATIONS = {
    "linear": (F.linear, [(2, 19, 23), (17, 23), (17,)]),
    "linearGeluResidual": (lambda x, w, b, r: F.gelu(F.linear(x, w, b)) + r, [(19, 23), (17, 23), (17,), (19, 17)]),
    "gelu": (lambda x: F.gelu(x * 3), [(7, 13)]),
    "layerNorm": (lambda x, w, b: F.layer_norm(x + 5, (37,), w, b), [(3, 5, 37), (37,), (37,)]),
    "sum": (lambda x: x.sum(), [(5, 7, 11)]),
    "sumAxis": (lambda x: x.sum(1), [(5, 7, 11)]),
    "sumAxesKept": (lambda x: x.sum((0, 2), keepdim=True), [(5, 7, 11)]),
    "mean": (lambda x: x.mean(-1), [(5, 7, 11)]),
    "max": (lambda x: x.amax(1), [(5, 7, 11)]),
    "min": (lambda x: x.amin((0, 2)), [(5, 7, 11)]),
    "prod": (lambda x: (x * (x > -1)).prod(1), [(5, 4, 11)]),
    "variance": (lambda x: x.var(1), [(5, 7, 11)]),
    "logSumExp": (lambda x: (x * 9).logsumexp((0, 1), keepdim=True), [(5, 7, 11)]),
    "softmax": (lambda x: (x * 3).softmax(-1), [(5, 37)]),
    "softmaxMiddle": (lambda x: x.softmax(1), [(3, 19, 5)]),
    "logSoftmax": (lambda x: (x * 3).log_softmax(-1), [(5, 37)]),
    "log": (lambda x: (x.abs() + 0.1).log(), [(7, 13)]),
    "sinCos": (lambda a, b: (a * 4).sin() * (b * 4).cos(), [(7, 13), (13,)]),
    "tanh": (lambda x: (x * 2).tanh(), [(7, 13)]),
    "sigmoid": (lambda x: (x * 4).sigmoid(), [(7, 13)]),
    "clamp": (lambda x, a, b: x.clamp(a, b) + x.relu().clamp(min=0).clamp(max=0.5), [(7, 13), (13,), (7, 1)]),
    "whereStack": (lambda a, b: torch.stack([torch.where(a > b, a, b * 2), a], -1), [(7, 13), (13,)]),
    "matmul": (torch.matmul, [(2, 1, 5, 7), (3, 7, 11)]),
    "fused": (fused, [(5, 1, 13), (7, 13)]),
    "views": (lambda x: x.permute(2, 0, 1)[1::2, :, 2:].reshape(5, -1).expand(2, 5, 25) * 2, [(5, 7, 11)]),
    "concatPad": (lambda a, b: F.pad(torch.cat([a, b], 1), (1, 2, 3, 0), value=0.5), [(3, 2, 5), (3, 7, 5)]),
    "chunk": (lambda x: F.pad(x, (0, 0, 0, 1)).unfold(1, 5, 3).transpose(2, 3), [(2, 13, 3)]),
    "conv1d": (lambda x, w, b: F.gelu(F.conv1d(x, w, b, stride=2)), [(2, 7, 53), (19, 7, 3), (19,)]),
    "conv1dGrouped": (lambda x, w: F.conv1d(x, w, padding=4, groups=3), [(2, 15, 37), (21, 5, 8)]),
    "attention": (F.scaled_dot_product_attention, [(2, 3, 19, 7), (2, 3, 23, 7), (2, 3, 23, 5)]),
}


def write_operations() -> None:
    """Inputs that float32 holds exactly, and the results and gradients that PyTorch gives for them in float64."""
    tensors = {}
    for name, (function, shapes) in OPERATIONS.items():
        inputs = [torch.randn(shape).double().requires_grad_() for shape in shapes]
        output = function(*inputs)
        tensors[f"{name}.output"] = output
        tensors |= {f"{name}.input{index}": each.float() for index, each in enumerate(inputs)}
        upstream = torch.randn(output.shape)
        output.backward(upstream.double())
        tensors[f"{name}.upstream"] = upstream
        tensors |= {f"{name}.gradient{index}": each.grad for index, each in enumerate(inputs)}

    edges = [0.0, -0.0, 1e-30, 1e-9, 65504, 65519, 65520, 2**-24, 2**-25, 1.5 * 2**-24, 1 + 2**-11, 1 + 2**-8, 1e38]
    values = torch.cat([torch.tensor([*edges, torch.inf, -torch.inf, torch.nan]), torch.linspace(-7, 7, 701)])
    values = torch.cat([values, torch.randn(300) * 10 ** torch.linspace(-9, 5, 300)])
    tensors |= {"range.input": values, "range.erf": values.double().erf()}
    tensors |= {"range.float16": values.half(), "range.bfloat16": values.bfloat16()}
    save_file({key: value.detach().contiguous() for key, value in tensors.items()}, FIXTURES / "operations.safetensors")


# test/tensor/optimisers.test.ts has the same table.
OPTIMISERS = {
    "sgd": lambda parameters: torch.optim.SGD(parameters, lr=0.1),
    "sgdMomentum": lambda parameters: torch.optim.SGD(parameters, lr=0.1, momentum=0.9, weight_decay=0.05),
    "adamW": lambda parameters: torch.optim.AdamW(parameters, lr=0.05),
}


def write_optimisers() -> None:
    """Where ten clipped steps in float64 take a weight."""
    tensors = {"weight": torch.randn(3, 7), "x": torch.randn(5, 7) / 2}
    for name, create in OPTIMISERS.items():
        weight = tensors["weight"].double().requires_grad_()
        optimiser = create([weight])
        for _ in range(10):
            optimiser.zero_grad()
            F.linear(tensors["x"].double(), weight).sin().sum().backward()
            torch.nn.utils.clip_grad_norm_([weight], 3)
            optimiser.step()
        tensors[name] = weight.detach()
    save_file(tensors, FIXTURES / "optimisers.safetensors")


def write_audio() -> None:
    """A sweep from 200 to 2,200 Hz in 0.5 s, so a shift of one sample shows. A second channel has half its level."""
    folder = FIXTURES / "audio"
    folder.mkdir()
    sweep = "sin(2*PI*(200*t+2000*t*t))*sin(2*PI*t)"
    for name, rate, channels, options in [
        ("pcm16.wav", 8000, 1, []),
        ("pcm24-stereo.wav", 11025, 2, ["-c:a", "pcm_s24le"]),
        ("alaw.wav", 8000, 1, ["-c:a", "pcm_alaw"]),
        ("mulaw.wav", 8000, 1, ["-c:a", "pcm_mulaw"]),
        ("float.wav", 8000, 2, ["-c:a", "pcm_f32le", "-rf64", "always"]),
        ("stereo.flac", 44100, 2, ["-sample_fmt", "s16"]),
        ("odd-rate.flac", 12345, 1, ["-sample_fmt", "s32"]),
        ("stereo.mp3", 44100, 2, ["-q:a", "0"]),
        ("mono.mp3", 16000, 1, ["-q:a", "0"]),
        ("vorbis.ogg", 22050, 2, ["-c:a", "libvorbis", "-q:a", "8"]),
        ("opus.ogg", 48000, 2, ["-c:a", "libopus", "-b:a", "128k"]),
        ("paged.ogg", 48000, 1, ["-c:a", "libopus", "-page_duration", "100000"]),
        ("flac.ogg", 16000, 1, ["-c:a", "flac", "-sample_fmt", "s16"]),
        ("opus.webm", 48000, 1, ["-c:a", "libopus", "-b:a", "96k"]),
        ("vorbis.webm", 16000, 1, ["-c:a", "libvorbis", "-q:a", "8"]),
        ("aac.m4a", 8000, 1, []),
    ]:
        source = f"aevalsrc={'|'.join([f'0.8*{sweep}', f'0.4*{sweep}'][:channels])}:s={rate}:d=0.5"
        subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", source, *options, folder / name], check=True)


def write_real_logits() -> None:
    """Computed in float64: in float32, transformers differs from itself by more than the tests' tolerance."""
    logits = RealModel(dtype=torch.float64).logits(sample()).float()
    save_file({"logits": logits}, FIXTURES / "real-logits.safetensors")


if __name__ == "__main__":
    shutil.rmtree(FIXTURES, ignore_errors=True)
    FIXTURES.mkdir(parents=True)
    for seed, (name, (family, settings)) in enumerate(CHECKPOINTS.items()):
        torch.manual_seed(seed)
        write_checkpoint(name, family, settings)
    write_half_precision()
    torch.manual_seed(0)
    write_operations()
    write_optimisers()
    write_audio()
    write_real_logits()
