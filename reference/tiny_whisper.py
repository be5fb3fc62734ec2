"""Writes test/fixtures/whisper/: a random Whisper with windows of 3 s, and what transformers makes of the sample."""

import json
from pathlib import Path

import soundfile
import tokenizers
import torch
import transformers
from safetensors.torch import save_file

ROOT = Path(__file__).parent.parent
FOLDER = ROOT / "test/fixtures/whisper"

CONTROLS = "endoftext startoftranscript en de translate transcribe startoflm startofprev nospeech notimestamps".split()
ID = {name: 256 + index for index, name in enumerate(CONTROLS)}
FRAMES, POSITIONS = 150, 40
TASK = [ID["startoftranscript"], ID["en"], ID["transcribe"]]

CONFIG = transformers.WhisperConfig(
    vocab_size=256 + len(CONTROLS) + FRAMES + 1,
    num_mel_bins=13,
    d_model=30,
    encoder_layers=2,
    encoder_attention_heads=3,
    encoder_ffn_dim=37,
    decoder_layers=2,
    decoder_attention_heads=5,
    decoder_ffn_dim=41,
    max_source_positions=FRAMES,
    max_target_positions=POSITIONS,
    pad_token_id=ID["endoftext"],
    bos_token_id=ID["endoftext"],
    eos_token_id=ID["endoftext"],
    decoder_start_token_id=ID["startoftranscript"],
)
GENERATION = {
    "decoder_start_token_id": ID["startoftranscript"],
    "eos_token_id": ID["endoftext"],
    "no_timestamps_token_id": ID["notimestamps"],
    "max_initial_timestamp_index": 50,
    "lang_to_id": {"<|en|>": ID["en"], "<|de|>": ID["de"]},
    "task_to_id": {task: ID[task] for task in ["translate", "transcribe"]},
    "suppress_tokens": [*range(0, 256, 3), *range(ID["startoftranscript"], ID["notimestamps"])],
    "begin_suppress_tokens": [ID["endoftext"]],
    "alignment_heads": [[1, 0], [0, 3]],
}


def write_tokenizer() -> None:
    """A token for each byte."""
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({byte: index for index, byte in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens([f"<|{name}|>" for name in CONTROLS])
    tokenizer.save(str(FOLDER / "tokenizer.json"), pretty=False)


def greedy(model: torch.nn.Module, features: torch.Tensor) -> torch.Tensor:
    prompt = [*TASK, ID["notimestamps"]]
    tokens = torch.tensor([prompt])
    while tokens.size(1) < POSITIONS - 1:
        logits = model(features, decoder_input_ids=tokens).logits[:, -1]
        at_start = GENERATION["begin_suppress_tokens"] if tokens.size(1) == len(prompt) else []
        logits[:, GENERATION["suppress_tokens"] + at_start] = -torch.inf
        best = logits[:, : ID["notimestamps"]].argmax(-1, keepdim=True)
        if best == ID["endoftext"]:
            break
        tokens = torch.cat([tokens, best], 1)
    return tokens[0, len(prompt) :].int()


@torch.no_grad()
def write_whisper() -> None:
    torch.manual_seed(0)
    model = transformers.WhisperForConditionalGeneration(CONFIG).eval()
    model.set_attn_implementation("eager")
    for key, parameter in model.named_parameters():
        scale = 0.1 if parameter.ndim == 1 else 1 if "positions" in key else 1.5 * parameter[0].numel() ** -0.5
        parameter.data = torch.randn_like(parameter) * scale + ("norm.weight" in key)
    model.save_pretrained(FOLDER)
    (FOLDER / "generation_config.json").write_text(json.dumps(GENERATION))
    write_tokenizer()

    samples = soundfile.read(ROOT / "samples/welcome.flac", dtype="float32")[0][:41_000]
    extractor = transformers.WhisperFeatureExtractor(feature_size=CONFIG.num_mel_bins, chunk_length=3)
    features = extractor(samples, sampling_rate=16_000, return_tensors="pt").input_features
    tokens = torch.tensor([[*TASK, 70, 71, 200]])
    result = model(features, decoder_input_ids=tokens, output_attentions=True)
    blocks = {
        "features": features,
        "sound": result.encoder_last_hidden_state,
        "tokens": tokens[0].int(),
        "logits": result.logits[0],
        "attention": torch.stack([result.cross_attentions[layer][0, head] for layer, head in [[1, 0], [0, 3]]]),
        "plain": greedy(model, features),
    }
    save_file({name: value.contiguous() for name, value in blocks.items()}, FOLDER / "blocks.safetensors")


if __name__ == "__main__":
    write_whisper()
