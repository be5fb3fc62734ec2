#!/usr/bin/env bash
# Installs the peers, Python and an ONNX copy of the model into .peers/, which git ignores. Needs micromamba.
# With "--device gpu", it installs only PyTorch for CUDA.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ "$*" = "--device gpu" ]; then
  [ -x .peers/cuda/bin/python ] ||
    micromamba create --yes --quiet --prefix "$PWD/.peers/cuda" --channel conda-forge python=3.13 pip
  exec .peers/cuda/bin/python -m pip install --quiet "torch==2.14.*" --requirement reference/requirements.txt
fi

npm install --prefix .peers/node --ignore-scripts --no-save onnxruntime-node@1.31.1 onnxruntime-web@1.31.1 \
  @tensorflow/tfjs-core@4.22.0 @tensorflow/tfjs-backend-wasm@4.22.0 @jax-js/jax@0.1.25

# conda-forge's PyTorch is built for the CPU alone, and is a tenth the size of PyPI's.
[ -x .peers/python/bin/python ] ||
  micromamba create --yes --quiet --prefix "$PWD/.peers/python" --channel conda-forge python=3.13 pytorch-cpu=2.14 pip
.peers/python/bin/python -m pip install --quiet --requirement reference/requirements.txt

[ -x .peers/decoders/bin/python ] ||
  micromamba create --yes --quiet --prefix "$PWD/.peers/decoders" --channel conda-forge python=3.11 pip
.peers/decoders/bin/python -m pip install --quiet --requirement reference/requirements-decoders.txt

[ -f .peers/wav2vec2-base-960h.onnx ] || .peers/python/bin/python reference/export_onnx.py .peers/wav2vec2-base-960h.onnx
[ -f .peers/wav2vec2-base-960h.optimised.onnx ] ||
  .peers/python/bin/python reference/quantise_onnx.py .peers/wav2vec2-base-960h{,.int8,.optimised}.onnx
[ -d .peers/parakeet ] || .peers/python/bin/python reference/export_parakeet.py .peers/parakeet
[ -x .peers/node24/bin/node ] || micromamba create --yes --quiet --prefix "$PWD/.peers/node24" --channel conda-forge nodejs=24
for size in base large-v3-turbo; do
  [ -d ".peers/whisper-$size-ct2" ] ||
    .peers/python/bin/ct2-transformers-converter --model "openai/whisper-$size" --output_dir ".peers/whisper-$size-ct2" \
      --copy_files tokenizer.json preprocessor_config.json
  [ -f ".peers/whisper-$size-q8_0.ggml" ] || .peers/python/bin/python reference/export_ggml.py "openai/whisper-$size" ".peers/whisper-$size"
done
