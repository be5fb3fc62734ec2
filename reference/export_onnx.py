"""Writes the real model as ONNX, for the onnxruntime peers."""

import sys

import torch

from real_model import RealModel

torch.onnx.export(
    RealModel(attn_implementation="eager"),
    (torch.randn(1, 160_000),),
    sys.argv[1],
    input_names=["samples"],
    output_names=["logits"],
    dynamic_axes={"samples": {1: "length"}, "logits": {1: "frames"}},
    opset_version=20,
    dynamo=False,
)
