"""PyTorch as a contender in the benchmark. bench/contender.ts describes the protocol."""

import json
import sys
import time
from collections.abc import Callable

import numpy as np
import torch

Work = Callable[[], torch.Tensor]


def wav2vec2(input: str) -> Work:
    from real_model import RealModel

    model, samples = RealModel(), torch.from_numpy(np.fromfile(input, np.float32))[None]
    return torch.inference_mode()(lambda: model(samples))


def operation(name: str, inputs: list[dict], dtype: str, parameters: list[int]) -> Work:
    tensors = [torch.from_numpy(np.fromfile(each["path"], np.float32)).view(each["shape"]) for each in inputs]
    x, y, z = [each.to(getattr(torch, dtype), copy=True) for each in tensors] + [None] * (3 - len(tensors))
    torch.set_grad_enabled(False)
    return {
        "permute": lambda: x.permute(parameters).contiguous(),
        "topk": lambda: x.topk(*parameters).values,
        "matmul": lambda: x @ y,
        "chain": lambda: (x * y + 0.5 - y).abs().sqrt(),
        "softmax": lambda: x.softmax(-1),
        "layerNorm": lambda: torch.nn.functional.layer_norm(x, y.shape, y, z),
        "sum": lambda: x.sum(),
        "add": lambda: x + y,
    }[name]


TASKS = {"wav2vec2": wav2vec2, "operation": operation}


def serve() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if request["do"] == "prepare":
            torch.set_num_threads(request["threads"])
            work = TASKS[request["task"]](**request["settings"])
            work().float().numpy().tofile(request["answer"])
            reply = {"version": f"PyTorch {torch.__version__}"}
        else:
            start = time.perf_counter()
            for _ in range(request["calls"]):
                work()
            reply = {"milliseconds": (time.perf_counter() - start) * 1000 / request["calls"]}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve()
