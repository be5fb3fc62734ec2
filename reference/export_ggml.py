"""Writes a Whisper checkpoint in whisper.cpp's format: `export_ggml.py NAME PREFIX` makes PREFIX-{f16,q8_0}.ggml."""

import re
import struct
import sys
from pathlib import Path

import numpy as np
from transformers import WhisperForConditionalGeneration, WhisperProcessor
from transformers.convert_slow_tokenizer import bytes_to_unicode

MAGIC = 0x67676D6C
FLOAT32, FLOAT16, Q8_0 = 0, 1, 8
# The type of the whole file. 2000 marks the present layout of quantised blocks.
FILE_TYPES = {"f16": 1, "q8_0": 2007}

# From transformers' names to OpenAI's, in order.
RENAMES = {
    r"^model\.": "",
    r"layers": "blocks",
    r"self_attn_layer_norm": "attn_ln",
    r"encoder_attn_layer_norm": "cross_attn_ln",
    r"final_layer_norm": "mlp_ln",
    r"self_attn": "attn",
    r"encoder_attn": "cross_attn",
    r"q_proj": "query",
    r"k_proj": "key",
    r"v_proj": "value",
    r"out_proj": "out",
    r"fc1": "mlp.0",
    r"fc2": "mlp.2",
    r"embed_positions\.weight": "positional_embedding",
    r"embed_tokens": "token_embedding",
    r"encoder\.layer_norm": "encoder.ln_post",
    r"decoder\.layer_norm": "decoder.ln",
}


def integers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)


def q8_0(values: np.ndarray) -> bytes:
    """Each block of 32 is a float16 scale and then its bytes."""
    blocks = values.reshape(-1, 32)
    scales = np.abs(blocks).max(1, keepdims=True) / 127
    rounded = np.round(blocks / np.maximum(scales, 1e-30)).astype(np.int8)
    return np.hstack([scales.astype(np.float16).view(np.int8), rounded]).tobytes()


def tensor(name: str, values: np.ndarray, kind: str) -> bytes:
    for old, new in RENAMES.items():
        name = re.sub(old, new, name)
    if values.ndim == 1 or "positional" in name:
        dtype, data = FLOAT32, values.tobytes()
    elif kind == "q8_0" and values.ndim == 2:
        dtype, data = Q8_0, q8_0(values)
    else:
        dtype, data = FLOAT16, values.astype(np.float16).tobytes()
    shape = (1, *values.shape) if re.search(r"conv\d\.bias", name) else values.shape[::-1]
    return integers(len(shape), len(name), dtype, *shape) + name.encode() + data


def main(name: str, prefix: str) -> None:
    model, processor = WhisperForConditionalGeneration.from_pretrained(name), WhisperProcessor.from_pretrained(name)
    config, filters = model.config, processor.feature_extractor.mel_filters.T.astype(np.float32)
    byte_of = {character: byte for byte, character in bytes_to_unicode().items()}
    names = processor.tokenizer.convert_ids_to_tokens(list(range(config.eos_token_id)))
    tokens = [bytes(byte_of[character] for character in token) for token in names]
    encoder = (config.max_source_positions, config.d_model, config.encoder_attention_heads, config.encoder_layers)
    decoder = (config.max_target_positions, config.d_model, config.decoder_attention_heads, config.decoder_layers)
    for kind, file_type in FILE_TYPES.items():
        with Path(f"{prefix}-{kind}.ggml").open("wb") as file:
            file.write(integers(MAGIC, config.vocab_size, *encoder, *decoder, config.num_mel_bins, file_type))
            file.write(integers(*filters.shape) + filters.tobytes() + integers(len(tokens)))
            file.writelines(integers(len(token)) + token for token in tokens)
            file.writelines(tensor(key, each.float().numpy(), kind) for key, each in model.model.state_dict().items())


if __name__ == "__main__":
    main(*sys.argv[1:])
