"""What PyTorch gives for the tensor library's operations, for fixtures.py to write."""

import itertools
import json
import math
from pathlib import Path

import torch
import torch.nn.functional as F
import transformers
from safetensors.torch import save_file


def fused(a, b):
    return F.gelu(a * b + 0.5) / (b.abs() + 1).sqrt() - torch.maximum(a, b).exp().erf()


def in_place(a, b):
    result = a * 2
    row = result[1]
    result[:, 2:].mul_(b[2:]).sin_()
    result[3].copy_(b)
    return result.add_(row.clone()) * row


def indices(shape: tuple, limit: int) -> torch.Tensor:
    return (torch.arange(math.prod(shape)) ** 2 // 3 % limit).view(shape)


def widened(function):
    """PyTorch solves nothing in 16 bits."""
    return lambda *inputs: function(*[each.double() for each in inputs]).to(inputs[0].dtype)


def relative_attention(query, key, value, positions, content_bias, position_bias):
    queries, keys = query.size(-2), key.size(-2)
    rows = queries - 1 - torch.arange(queries)[:, None] + torch.arange(keys)
    by_distance = torch.einsum("bhqw,hqkw->bhqk", query + position_bias[:, None], positions[:, rows])
    return F.scaled_dot_product_attention(
        query + content_bias[:, None], key, value, by_distance / query.size(-1) ** 0.5
    )


def with_parameters(layer: torch.nn.Module, flat: torch.Tensor, *inputs, **options):
    """Calls a layer whose parameters lie end to end in `flat`, in the order of its state dict."""
    shapes = {name: each.shape for name, each in layer.named_parameters()}
    parts = (flat / 2).split([shape.numel() for shape in shapes.values()])
    parameters = {name: part.view(shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}
    return torch.func.functional_call(layer, parameters, inputs, options)


def joined(output: torch.Tensor, state) -> torch.Tensor:
    return torch.cat([each.flatten() for each in [output, *(state if isinstance(state, tuple) else [state])]])


def lstm(flat, x, hidden, memory):
    return joined(*with_parameters(torch.nn.LSTM(3, 5, 2, bidirectional=True), flat, x, (hidden, memory)))


def multihead(flat, query, key, bias):
    padding = torch.zeros(2, 7, dtype=bias.dtype).masked_fill(indices((2, 7), 3) == 2, -torch.inf)
    layer = torch.nn.MultiheadAttention(6, 3)
    return with_parameters(layer, flat, query, key, key * 2, key_padding_mask=padding, attn_mask=bias)[0]


def batch_norm(x, weight, bias):
    """A step of training, and then one with the running statistics that it left."""
    mean, variance = torch.zeros(5, dtype=x.dtype), torch.ones(5, dtype=x.dtype)
    trained = F.batch_norm(x * 2 + 1, mean, variance, weight, bias, training=True, momentum=0.75)
    return trained + F.batch_norm(x, mean.clone(), variance.clone(), weight, bias)


# test/support/operations.ts has the same table. Each entry is a function, and the shapes of its inputs.
OPERATIONS = {
    "linear": (F.linear, [(2, 19, 23), (17, 23), (17,)]),
    "linearGeluResidual": (lambda x, w, b, r: F.gelu(F.linear(x, w, b)) + r, [(19, 23), (17, 23), (17,), (19, 17)]),
    "gelu": (lambda x: F.gelu(x * 3), [(7, 13)]),
    "layerNorm": (lambda x, w, b: F.layer_norm(x + 5, (37,), w, b), [(3, 5, 37), (37,), (37,)]),
    "sum": (lambda x: x.sum(), [(5, 7, 11)]),
    "sumAxis": (lambda x: x.sum(1), [(5, 7, 11)]),
    "sumAxesKept": (lambda x: x.sum((0, 2), keepdim=True), [(5, 7, 11)]),
    "mean": (lambda x: x.mean(-1), [(5, 7, 11)]),
    "max": (lambda x: x.amax(1), [(5, 7, 11)]),
    "min": (lambda x: x.amin((0, 2)), [(5, 7, 11)]),
    "prod": (lambda x: (x * (x > -1)).prod(1), [(5, 4, 11)]),
    "variance": (lambda x: x.var(1), [(5, 7, 11)]),
    "logSumExp": (lambda x: (x * 9).logsumexp((0, 1), keepdim=True), [(5, 7, 11)]),
    "softmax": (lambda x: (x * 3).softmax(-1), [(5, 37)]),
    "softmaxMiddle": (lambda x: x.softmax(1), [(3, 19, 5)]),
    "logSoftmax": (lambda x: (x * 3).log_softmax(-1), [(5, 37)]),
    "log": (lambda x: (x.abs() + 0.1).log(), [(7, 13)]),
    "sinCos": (lambda a, b: (a * 4).sin() * (b * 4).cos(), [(7, 13), (13,)]),
    "tanh": (lambda x: (x * 2).tanh(), [(7, 13)]),
    "sigmoid": (lambda x: (x * 4).sigmoid(), [(7, 13)]),
    "clamp": (lambda x, a, b: x.clamp(a, b) + x.relu().clamp(min=0).clamp(max=0.5), [(7, 13), (13,), (7, 1)]),
    "whereStack": (lambda a, b: torch.stack([torch.where(a > b, a, b * 2), a], -1), [(7, 13), (13,)]),
    "matmul": (torch.matmul, [(2, 1, 5, 7), (3, 7, 11)]),
    "fused": (fused, [(5, 1, 13), (7, 13)]),
    "views": (lambda x: x.permute(2, 0, 1)[1::2, :, 2:].reshape(5, -1).expand(2, 5, 25) * 2, [(5, 7, 11)]),
    "concatPad": (lambda a, b: F.pad(torch.cat([a, b], 1), (1, 2, 3, 0), value=0.5), [(3, 2, 5), (3, 7, 5)]),
    "chunk": (lambda x: F.pad(x, (0, 0, 0, 1)).unfold(1, 5, 3).transpose(2, 3), [(2, 13, 3)]),
    "conv1d": (lambda x, w, b: F.gelu(F.conv1d(x, w, b, stride=2)), [(2, 7, 53), (19, 7, 3), (19,)]),
    "conv1dGrouped": (lambda x, w: F.conv1d(x, w, padding=4, groups=3), [(2, 15, 37), (21, 5, 8)]),
    "attention": (F.scaled_dot_product_attention, [(2, 3, 19, 7), (2, 3, 23, 7), (2, 3, 23, 5)]),
    "attentionCausal": (lambda *x: F.scaled_dot_product_attention(*x, is_causal=True, scale=0.3), [(2, 19, 5)] * 3),
    "attentionBiased": (F.scaled_dot_product_attention, [(2, 3, 5, 7), (2, 1, 19, 7), (2, 1, 19, 3), (3, 1, 19)]),
    "attentionMasked": (lambda *x: F.scaled_dot_product_attention(*x, x[0][:, :1] < x[1][:, 0]), [(19, 3)] * 3),
    "conv1dDilated": (lambda x, w: F.conv1d(x, w, stride=3, dilation=2), [(2, 3, 41), (5, 3, 4)]),
    "conv1dSame": (lambda x, w: F.conv1d(x, w, padding="same", dilation=3), [(1, 3, 17), (2, 3, 4)]),
    "conv2d": (lambda x, w, b: F.conv2d(x, w, b, padding=1).relu(), [(2, 3, 7, 11), (5, 3, 3, 3), (5,)]),
    "conv2dOdd": (lambda x, w: F.conv2d(x, w, None, (2, 3), (0, 2), (2, 1), 2), [(2, 4, 11, 13), (6, 2, 3, 2)]),
    "maxPool2d": (lambda x: F.max_pool2d(x.round() + x - x.detach(), 2), [(2, 3, 7, 11)]),
    "maxPool2dOdd": (lambda x: F.max_pool2d(x, (3, 5), (2, 1), 1, (1, 2)), [(3, 7, 13)]),
    "groupNorm": (lambda x, w, b: F.group_norm(x, 2, w, b), [(3, 6, 5, 7), (6,), (6,)]),
    "embedding": (lambda w: F.embedding(indices((3, 5), 7), w), [(7, 13)]),
    "crossEntropy": (lambda x: F.cross_entropy(x * 3, indices((13,), 7), ignore_index=3), [(13, 7)]),
    "crossEntropySmoothed": (
        lambda x: F.cross_entropy(x, indices((3, 5), 7), reduction="none", label_smoothing=0.1),
        [(3, 7, 5)],
    ),
    "crossEntropySoft": (lambda x, p: F.cross_entropy(x, p.softmax(1)), [(5, 7), (5, 7)]),
    "arithmetic": (lambda a, b: (a - b) / (b.abs() + 1) + -a.minimum(b), [(7, 13), (7, 1)]),
    "pow": (lambda a, b: (a.abs() + 0.5) ** b + a**2 + (b.abs() + 1) ** -1.5, [(7, 13), (13,)]),
    "roots": (lambda x: (x.abs() + 0.5).rsqrt() + (x.abs() + 1).reciprocal() + F.silu(x), [(7, 13)]),
    "rounding": (lambda x: x * (x.floor() + 2 * x.ceil() + 4 * x.round() + x.sign()), [(7, 13)]),
    "std": (lambda x: x.std((0, 2), correction=0), [(5, 7, 11)]),
    "cumsum": (lambda x: x.cumsum(2) + x.cumsum(0), [(5, 7, 11)]),
    "reduce": (lambda x: torch.cat([x, x[:1] * 0 + 0.5]).logsumexp(0), [(19, 5)]),
    "topk": (lambda x: x.sort(dim=1, descending=True, stable=True).values[:, :3], [(5, 7, 11)]),
    "sort": (lambda x: x.sort(stable=True).values, [(3, 53)]),
    "gather": (lambda x: x.gather(1, indices((4, 13, 3), 7)), [(5, 7, 3)]),
    "indexSelect": (lambda x: x.index_select(-1, indices((13,), 11)), [(5, 7, 11)]),
    "scatterAdd": (lambda x, v: x.scatter_add(0, indices((9, 6), 5), v[:9, :6]), [(5, 7), (11, 7)]),
    "triangles": (lambda x: (x.tril(-1) + 2 * x.triu(2)).flip(0).masked_fill(x[0] > 0, 3), [(2, 5, 7)]),
    "split": (lambda x: x.split(3, 1)[0] * x.split([6, 1], 1)[1], [(5, 7)]),
    "inverse": (lambda a: widened(torch.inverse)(a + 5 * torch.eye(7, dtype=a.dtype).flip(0)), [(3, 7, 7)]),
    "solve": (lambda a, b: widened(torch.linalg.solve)(a + 5 * torch.eye(5, dtype=a.dtype), b), [(5, 5), (2, 5, 3)]),
    "inPlace": (in_place, [(5, 7), (7,)]),
    "depthwise1d": (
        lambda x, w, b, r: F.silu(F.conv1d(x, w, b, padding=4, groups=37)) + r,
        [(2, 37, 13), (37, 1, 9), (37,), (37, 13)],
    ),
    "depthwise1dOdd": (lambda x, w: F.conv1d(x, w, None, 3, 7, 2, 5), [(2, 5, 23), (5, 1, 4)]),
    "depthwise2d": (lambda x, w, b: F.conv2d(x, w, b, 2, 1, groups=7), [(2, 7, 8, 5), (7, 1, 3, 3), (7,)]),
    "depthwise2dSame": (lambda x, w: F.conv2d(x, w, None, 1, "same", (1, 3), 5), [(1, 5, 3, 7), (5, 1, 3, 2)]),
    "glu": (lambda x: F.glu(x, 1), [(3, 14, 5)]),
    "relativeAttention": (relative_attention, [(2, 3, 7, 5), (2, 3, 11, 5), (2, 3, 11, 3), (3, 17, 5), (3, 5), (3, 5)]),
    "multiheadAttention": (multihead, [(168,), (5, 2, 6), (7, 2, 6), (6, 5, 7)]),
    "multiheadSelfAttention": (
        lambda flat, x: with_parameters(
            torch.nn.MultiheadAttention(6, 2, bias=False, batch_first=True),
            flat,
            x,
            x,
            x,
            attn_mask=torch.ones(5, 5).triu(1) > 0,
        )[0],
        [(144,), (3, 5, 6)],
    ),
    "batchNorm": (batch_norm, [(3, 5, 7), (5,), (5,)]),
    "lstm": (lstm, [(1080,), (7, 2, 3), (4, 2, 5), (4, 2, 5)]),
    "lstmUnbatched": (
        lambda flat, x: joined(*with_parameters(torch.nn.LSTM(3, 5, bias=False), flat, x)),
        [(160,), (7, 3)],
    ),
    "gru": (
        lambda flat, x, hidden: joined(*with_parameters(torch.nn.GRU(3, 5, 2, batch_first=True), flat, x, hidden)),
        [(330,), (3, 7, 3), (2, 3, 5)],
    ),
}


def results_of(function, inputs: list, upstream: torch.Tensor, dtype: torch.dtype) -> dict:
    leaves = [each.to(dtype, copy=True).requires_grad_() for each in inputs]
    output = function(*leaves)
    output.backward(upstream.to(dtype))
    return {"output": output.detach()} | {f"gradient{index}": each.grad for index, each in enumerate(leaves)}


def exact_in_every_float(shape) -> torch.Tensor:
    return torch.randn(shape).bfloat16().half().float()


def write_operations(folder: Path) -> None:
    """Results and gradients in float64, and the largest error that PyTorch makes in each of them in 16 bits."""
    tensors, errors = {}, {"float16": {}, "bfloat16": {}}
    for name, (function, shapes) in OPERATIONS.items():
        inputs = [exact_in_every_float(shape) for shape in shapes]
        upstream = exact_in_every_float(function(*inputs).shape)
        exact = results_of(function, inputs, upstream, torch.float64)
        given = {"upstream": upstream} | {f"input{index}": each for index, each in enumerate(inputs)}
        tensors |= {f"{name}.{key}": value.contiguous().clone() for key, value in (given | exact).items()}
        for dtype, table in errors.items():
            for key, value in results_of(function, inputs, upstream, getattr(torch, dtype)).items():
                table[f"{name}.{key}"] = float(f"{(value - exact[key]).abs().max():.2g}")
    save_file(tensors, folder / "operations.safetensors")
    (folder / "half-errors.json").write_text(json.dumps(errors))


# test/support/operations.ts has the same table. Each takes two tensors of shape [3, 5].
INTEGER_OPERATIONS = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / (b + 1),
    "scale": lambda a, _: a * 0.5,
    "pow": lambda a, b: a ** b.clamp(-2, 4),
    "negAbs": lambda a, _: (-a).abs(),
    "sqrt": lambda a, _: (a * a).sqrt(),
    "extremes": lambda a, b: a.maximum(b) + a.minimum(b[0]),
    "compare": lambda a, b: torch.stack([a == b, a != b, a < b, a <= b, a > b, a >= b]),
    "logic": lambda a, b: torch.stack([a.logical_and(b), a.logical_or(b), a.logical_not()]),
    "where": lambda a, b: torch.where(a > b[0], a, b),
    "sum": lambda a, _: a.sum(1),
    "prod": lambda a, _: a.prod(0),
    "maxMin": lambda a, _: torch.stack([a.amax(0), a.amin(0)]),
    "argmax": lambda a, _: torch.stack([a.argmax(1), a.argmin(1)]),
    "anyAll": lambda a, _: torch.stack([a.bool().any(0), a.bool().all(0)]),
    "cumsum": lambda a, _: a.cumsum(0) + a.cumsum(1),
    "sort": lambda a, _: a.sort(stable=True).indices,
    "gather": lambda a, _: a.gather(1, indices((3, 7), 5)),
    "scatterAdd": lambda a, b: a.scatter_add(0, indices((3, 5), 3), b),
    "concatPad": lambda a, b: F.pad(torch.cat([a, b]).T, (1, 0), value=1),
    "matmul": lambda a, b: a.int() @ b.int().T,
    "inPlace": lambda a, b: a.clone().mul_(b).add_(b[0]),
}
# PyTorch refuses these.
NOT_COMPARED = {("uint8", "pow"), *[("bool", name) for name in ["sub", "pow", "negAbs", "argmax"]]}
DTYPES = ["float32", "float64", "float16", "bfloat16", "int32", "uint8", "bool"]


def write_integer_operations(folder: Path) -> None:
    """The result of each operation that PyTorch has for a dtype, and the dtype of the sum of any two."""

    def name_of(dtype: torch.dtype) -> str:
        return str(dtype).removeprefix("torch.").replace("int64", "int32")

    cases = []
    for dtype, (low, high) in {"int32": (-9, 30), "uint8": (0, 255), "bool": (0, 2)}.items():
        inputs = [torch.randint(low, high, (3, 5)).to(getattr(torch, dtype)) for _ in range(2)]
        for name, function in INTEGER_OPERATIONS.items():
            if (dtype, name) in NOT_COMPARED:
                continue
            output = function(*inputs)
            given = {"dtype": dtype, "name": name, "inputs": [(each * 1).tolist() for each in inputs]}
            cases.append(given | {"result": name_of(output.dtype), "values": (output * 1).tolist()})
    sums = {
        f"{a} {b}": name_of(torch.promote_types(getattr(torch, a), getattr(torch, b)))
        for a, b in itertools.product(DTYPES, DTYPES)
    }
    (folder / "integer-operations.json").write_text(json.dumps({"cases": cases, "sums": sums}))


def write_ranges(folder: Path) -> None:
    """Values at the edges of the 16-bit floats, with their erf, their GELU and their bits in those."""
    edges = [0.0, -0.0, 1e-30, 1e-9, 65504, 65519, 65520, 2**-24, 2**-25, 1.5 * 2**-24, 1 + 2**-11, 1 + 2**-8, 1e38]
    values = torch.cat([torch.tensor([*edges, torch.inf, -torch.inf, torch.nan]), torch.linspace(-7, 7, 701)])
    values = torch.cat([values, torch.randn(300) * 10 ** torch.linspace(-9, 5, 300)])
    tensors = {"input": values, "erf": values.double().erf(), "gelu": F.gelu(values.double())}
    save_file(tensors | {"float16": values.half(), "bfloat16": values.bfloat16()}, folder / "ranges.safetensors")


# test/nn/optimisers.test.ts has the same table.
OPTIMISERS = {
    "sgd": lambda parameters: torch.optim.SGD(parameters, lr=0.1),
    "sgdMomentum": lambda parameters: torch.optim.SGD(parameters, lr=0.1, momentum=0.9, weight_decay=0.05),
    "adamW": lambda parameters: torch.optim.AdamW(parameters, lr=0.05),
}


def write_optimisers(folder: Path) -> None:
    """Where ten clipped steps in float64 take a weight, and the rates of two schedules."""
    tensors = {"weight": torch.randn(3, 7), "x": torch.randn(5, 7) / 2}
    for name, create in OPTIMISERS.items():
        weight = tensors["weight"].double().requires_grad_()
        optimiser = create([weight])
        for _ in range(10):
            optimiser.zero_grad()
            F.linear(tensors["x"].double(), weight).sin().sum().backward()
            torch.nn.utils.clip_grad_norm_([weight], 3)
            optimiser.step()
        tensors[name] = weight.detach()
    for name in ["linear", "cosine"]:
        schedule = transformers.get_scheduler(name, torch.optim.SGD([weight], lr=0.5), 3, 11)
        tensors[name] = torch.tensor([0.5 * schedule.lr_lambdas[0](step) for step in range(12)], dtype=torch.float64)
    tensors["int64"] = torch.tensor([[-(2**31), 7]])
    save_file(tensors, folder / "optimisers.safetensors")
