"""Writes two more forms of an ONNX model: in dynamic int8, and with onnxruntime's optimisations already made."""

import sys

import onnxruntime
from onnxruntime.quantization import QuantType, quantize_dynamic

model, int8, optimised = sys.argv[1:]

# Its integer convolutions are slower than its float ones.
quantize_dynamic(model, int8, op_types_to_quantize=["MatMul"], weight_type=QuantType.QInt8, per_channel=True)

options = onnxruntime.SessionOptions()
options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
options.optimized_model_filepath = optimised
onnxruntime.InferenceSession(model, options)
