"""Writes Parakeet's encoder as ONNX into a folder, in float32 and in int8, for the onnxruntime peers."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from parakeet import load


class Encoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.network = load("nvidia/parakeet-tdt-0.6b-v3", attn_implementation="eager").encoder

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.network(features).last_hidden_state


folder = Path(sys.argv[1])
folder.mkdir()
with TemporaryDirectory(dir=folder) as scratch:  # Past 2 GB, the export writes a file for each weight.
    torch.onnx.export(
        Encoder(),
        (torch.randn(1, 1000, 128),),
        f"{scratch}/encoder.onnx",
        input_names=["features"],
        output_names=["frames"],
        dynamic_axes={"features": {1: "length"}, "frames": {1: "count"}},
        opset_version=20,
        dynamo=False,
    )
    onnx.save(
        onnx.load(f"{scratch}/encoder.onnx"),
        folder / "float32.onnx",
        save_as_external_data=True,
        location="float32.data",
    )
quantize_dynamic(
    folder / "float32.onnx",
    folder / "int8.onnx",
    op_types_to_quantize=["MatMul"],
    weight_type=QuantType.QInt8,
    per_channel=True,
)
