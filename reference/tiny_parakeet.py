"""Writes test/fixtures/parakeet-ctc/ and parakeet-tdt/: random models, and what transformers makes of the sample."""

import json
from pathlib import Path

import soundfile
import tokenizers
import torch
import transformers
from safetensors.torch import save_file

ROOT = Path(__file__).parent.parent

MERGES = [("▁", "t"), ("h", "e"), ("▁t", "he"), ("▁", "a"), ("n", "t"), ("▁", "s"), ("e", "n"), ("▁s", "o")]
TOKENS = ["<unk>", *["".join(pair) for pair in MERGES], *"▁aehnost.", "<pad>"]
BLANK = len(TOKENS) - 1
ENCODER = {
    "hidden_size": 30,
    "num_hidden_layers": 2,
    "num_attention_heads": 3,
    "intermediate_size": 37,
    "num_mel_bins": 24,
    "subsampling_conv_channels": 7,
}
# As parakeet-tdt-0.6b-v3 differs from parakeet-ctc-0.6b.
WITHOUT = {"attention_bias": False, "convolution_bias": False, "scale_input": False}


def tokenizer() -> tokenizers.Tokenizer:
    model = tokenizers.models.BPE(
        {token: label for label, token in enumerate(TOKENS[:BLANK])}, MERGES, unk_token="<unk>"
    )
    result = tokenizers.Tokenizer(model)
    result.pre_tokenizer, result.decoder = tokenizers.pre_tokenizers.Metaspace(), tokenizers.decoders.Metaspace()
    result.add_special_tokens(["<unk>", "<pad>"])
    return result


def randomised(model: torch.nn.Module) -> torch.nn.Module:
    """Norms start as 1 and biases as 0, which would hide a mix-up."""
    for key, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            scale = 0.1 if tensor.ndim == 1 else 1.5 * tensor[0].numel() ** -0.5
            is_factor = key.endswith("running_var") or ("norm" in key and key.endswith("weight"))
            tensor.copy_(torch.randn_like(tensor) * scale + is_factor)
    return model.eval()


def watch(encoder: torch.nn.Module, blocks: dict) -> None:
    first = encoder.layers[0]
    watched = {"subsampling": encoder.subsampling, "block0": first, "block1": encoder.layers[1]}
    for key, module in watched.items():
        module.register_forward_hook(lambda _, __, output, key=key: blocks.update({key: output}))
    inner = {"blockInput": first.norm_feed_forward1, "feedForward": first.norm_self_att, "attention": first.norm_conv}
    for key, norm in (inner | {"convolution": first.norm_feed_forward2}).items():
        norm.register_forward_pre_hook(lambda _, inputs, key=key: blocks.update({key: inputs[0]}))


def run_ctc(model: torch.nn.Module, inputs: dict, blocks: dict) -> list[int]:
    model.ctc_head.bias -= model(**inputs).logits[0].mean(0)  # Otherwise one class wins every frame.
    blocks["logits"] = model(**inputs).logits
    return blocks["logits"][0].argmax(-1).unique_consecutive().tolist()


def run_tdt(model: torch.nn.Module, inputs: dict, blocks: dict) -> list[int]:
    tokens = torch.tensor([[BLANK, 3, 11, 5]])
    model.joint.head.bias -= model(**inputs, decoder_input_ids=tokens).logits.mean((0, 1, 2))
    # Some blanks, and short durations.
    model.joint.head.bias[BLANK:] += torch.tensor([0.7, -0.3, 0.5, 0.2, -0.3, -0.3])
    blocks["logits"] = model(**inputs, decoder_input_ids=tokens).logits
    model.generation_config.decoder_start_token_id = BLANK
    model.generation_config.suppress_tokens = list(range(len(TOKENS), len(TOKENS) + 5))
    result = model.generate(**inputs, max_new_tokens=200)
    blocks |= {
        "prefix": tokens.int(),
        "tokens": result.sequences[:, 1:].int(),
        "durations": result.durations[:, 1:].int(),
    }
    return result.sequences[0].tolist()


@torch.no_grad()
def write(kind: str, model: torch.nn.Module, run) -> None:
    folder, blocks = ROOT / f"test/fixtures/parakeet-{kind}", {}
    extractor = transformers.ParakeetFeatureExtractor(feature_size=ENCODER["num_mel_bins"])
    samples = soundfile.read(ROOT / "samples/welcome.flac", dtype="float32")[0][:47_001]
    inputs = extractor(samples, sampling_rate=16_000, return_tensors="pt")
    watch(randomised(model).encoder, blocks)
    tokens = run(model, inputs, blocks)
    model.save_pretrained(folder)
    (folder / "generation_config.json").unlink(missing_ok=True)
    extractor.save_pretrained(folder)
    tokenizer().save(str(folder / "tokenizer.json"), pretty=False)
    blocks["features"] = inputs.input_features[:, : inputs.attention_mask.sum()]
    save_file({name: value.contiguous().clone() for name, value in blocks.items()}, folder / "blocks.safetensors")
    words = "the then tent son sent ant these hasten".split()
    texts = {
        "text": " ".join(tokenizer().decode(tokens).split()),
        "words": {w: tokenizer().encode(w).ids for w in words},
    }
    (folder / "text.json").write_text(json.dumps(texts))


if __name__ == "__main__":
    torch.manual_seed(0)
    shared = {"vocab_size": len(TOKENS), "pad_token_id": BLANK}
    write("ctc", transformers.ParakeetForCTC(transformers.ParakeetCTCConfig(encoder_config=ENCODER, **shared)), run_ctc)
    config = transformers.ParakeetTDTConfig(
        encoder_config=ENCODER | WITHOUT, decoder_hidden_size=13, blank_token_id=BLANK, **shared
    )
    write("tdt", transformers.ParakeetForTDT(config), run_tdt)
