"""transformers' part in the fine-tuning studies: `python tuned_models.py COMMAND PATH...`."""

import json
import sys

import soundfile
import torch
import transformers

from real_model import NAME

# facebook/wav2vec2-xls-r-300m, where it differs from the defaults.
XLS_R = {
    "hidden_size": 1024,
    "intermediate_size": 4096,
    "num_attention_heads": 16,
    "num_hidden_layers": 24,
    "feat_extract_norm": "layer",
    "do_stable_layer_norm": True,
    "conv_bias": True,
    "activation_dropout": 0.0,
    "mask_time_prob": 0.075,
}


def transcribe(folder: str, *clips: str) -> None:
    """Prints a JSON list of the clips' transcripts by the model in a folder."""
    processor = transformers.AutoProcessor.from_pretrained(folder)
    model, loading = transformers.AutoModelForCTC.from_pretrained(folder, output_loading_info=True)
    assert not any(loading.values()), loading
    texts = []
    for clip in clips:
        inputs = processor(soundfile.read(clip, dtype="float32")[0], sampling_rate=16_000, return_tensors="pt")
        with torch.inference_mode():
            texts += processor.batch_decode(model(inputs.input_values).logits.argmax(-1))
    print(json.dumps([" ".join(text.split()) for text in texts]))


def strip_head(folder: str) -> None:
    transformers.AutoModel.from_pretrained(NAME, mask_time_prob=0.0).save_pretrained(folder)
    transformers.AutoConfig.from_pretrained(NAME, architectures=["Wav2Vec2Model"]).save_pretrained(folder)


def make_large(folder: str) -> None:
    torch.manual_seed(0)
    transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(**XLS_R)).save_pretrained(folder)


if __name__ == "__main__":
    {"transcribe": transcribe, "strip-head": strip_head, "make-large": make_large}[sys.argv[1]](*sys.argv[2:])
