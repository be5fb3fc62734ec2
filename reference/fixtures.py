"""Makes everything in test/fixtures. The audio files need ffmpeg, and the real model's logits a download."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import soundfile
import torch
import transformers
from safetensors.torch import load_file, save_file

from operations import write_integer_operations, write_operations, write_optimisers, write_ranges
from real_model import RealModel
from training import write_ctc, write_finetuning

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
    for write in [write_operations, write_integer_operations, write_ranges, write_optimisers, write_ctc]:
        torch.manual_seed(0)
        write(FIXTURES)
    write_finetuning(FIXTURES, sample())
    write_audio()
    write_real_logits()
