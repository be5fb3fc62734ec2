"""PyTorch, or the package that is named, as a contender in the benchmark. bench/contender.ts describes the protocol."""

import json
import os
import sys
import time
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

import numpy as np
import torch

from peer_operations import Work, work_of

PEERS = Path(__file__).parent.parent / ".peers"
DEVICE = os.environ.get("BENCH_DEVICE", "cpu")
# Convolutions on CUDA would otherwise round their operands to ten bits, which is other work.
torch.backends.cudnn.allow_tf32 = False


def floats(path: str) -> torch.Tensor:
    return torch.from_numpy(np.fromfile(path, np.float32)).to(DEVICE)


def wav2vec2(input: str, precision: str) -> Work:
    """In float32, whatever precision Ossicle has."""
    from real_model import RealModel

    model, samples = RealModel().to(DEVICE), floats(input).cpu()[None]
    return torch.inference_mode()(lambda: model(samples.to(DEVICE)).cpu())


def operation(name: str, inputs: list[dict], dtype: str, parameters: list[int]) -> Work:
    tensors = [floats(each["path"]).view(each["shape"]).to(getattr(torch, dtype), copy=True) for each in inputs]
    return work_of(name, tensors, parameters)


def codes_of(text: str) -> torch.Tensor:
    return torch.tensor([ord(character) for character in text])


def whisper(input: str, size: str, precision: str) -> Work:
    samples = np.fromfile(input, np.float32)
    if sys.argv[1] == "pywhispercpp":
        return whisper_cpp(samples, size, precision)
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    compute_type = "int8" if precision == "int8" else "float32"
    threads = torch.get_num_threads()
    model = WhisperModel(str(PEERS / f"whisper-{size}-ct2"), "cpu", compute_type=compute_type, cpu_threads=threads)
    # One window has nothing to batch, and is faster without the pipeline's speech detection.
    pipeline = BatchedInferencePipeline(model) if len(samples) > 30 * 16_000 else model
    greedy = {"language": "en", "beam_size": 1, "temperature": 0, "without_timestamps": True}
    return lambda: codes_of("".join(segment.text for segment in pipeline.transcribe(samples, **greedy)[0]).strip())


def whisper_cpp(samples: np.ndarray, size: str, precision: str) -> Work:
    from pywhispercpp.model import Model

    path = PEERS / f"whisper-{size}-{'q8_0' if precision == 'int8' else 'f16'}.ggml"
    greedy = {"language": "en", "temperature_inc": 0, "no_context": True, "print_progress": False}
    model = Model(str(path), n_threads=torch.get_num_threads(), redirect_whispercpp_logs_to=None, **greedy)
    return lambda: codes_of(" ".join(segment.text for segment in model.transcribe(samples)))


def ctc_loss(input: str, shape: list[int], targets: list[list[int]]) -> Work:
    batch, frames, _ = shape
    logits = floats(input).view(shape).transpose(0, 1).contiguous().requires_grad_()
    labels, sizes = torch.tensor(targets, device=DEVICE), ([frames] * batch, [len(each) for each in targets])

    def work() -> torch.Tensor:
        logits.grad = None
        torch.nn.functional.ctc_loss(logits.log_softmax(-1), labels, *sizes, reduction="sum").backward()
        return logits.grad.transpose(0, 1)

    return work


def training_step(input: str, targets: list[list[int]]) -> Work:
    """The same work as ours: no dropout of attention weights or of whole layers. Its answer is the loss before."""
    from real_model import RealModel

    model = RealModel(attention_dropout=0.0, layerdrop=0.0).network.to(DEVICE)
    model.freeze_feature_encoder()
    clips, labels = floats(input).view(len(targets), -1), torch.tensor(targets, device=DEVICE)
    inputs = (clips - clips.mean(1, keepdim=True)) / (clips.var(1, keepdim=True, correction=0) + 1e-7).sqrt()
    torch.nn.init.zeros_(model.wav2vec2.masked_spec_embed)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-6, weight_decay=0, fused=True)
    with torch.no_grad():
        before = model.eval()(inputs, labels=labels).loss / labels.numel()

    def work() -> torch.Tensor:
        (model.train()(inputs, labels=labels).loss / labels.numel()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()
        return before

    return work


TASKS = {
    "wav2vec2": wav2vec2,
    "operation": operation,
    "ctcLoss": ctc_loss,
    "trainingStep": training_step,
    "whisper": whisper,
}


def serve(version: str, tasks: dict[str, Callable[..., Work]]) -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if request["do"] == "prepare":
            torch.set_num_threads(request["threads"])
            work = tasks[request["task"]](**request["settings"])
            work().float().cpu().numpy().tofile(request["answer"])
            reply = {"version": version}
        else:
            start = time.perf_counter()
            for _ in range(request["calls"]):
                work()
            if DEVICE == "cuda":
                torch.cuda.synchronize()
            reply = {"milliseconds": (time.perf_counter() - start) * 1000 / request["calls"]}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    card = f", {torch.cuda.get_device_name()}" if DEVICE == "cuda" else ""
    pytorch = f"PyTorch {torch.__version__}{card}"
    serve(f"{sys.argv[1]} {metadata.version(sys.argv[1])}" if sys.argv[1:] else pytorch, TASKS)
