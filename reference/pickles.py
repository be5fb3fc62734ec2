"""Writes test/fixtures/pytorch/: the tiny wav2vec2's weights as torch.save stores them, and files to refuse."""

import os
from collections import OrderedDict
from pathlib import Path

import torch
from safetensors.torch import load_file

FIXTURES = Path(__file__).parent.parent / "test/fixtures"


class Program:
    def __reduce__(self) -> tuple:
        return os.mkdir, ("made-by-a-pickle",)


def write_pickles(folder: Path) -> None:
    state = OrderedDict(load_file(FIXTURES / "wav2vec2-group/model.safetensors"))
    state._metadata = {"": {"version": 1}}
    # A transposed matrix, a parameter in float64 at an offset within its storage, and a buffer of another type.
    state["lm_head.weight"] = state["lm_head.weight"].T.contiguous().T
    state["lm_head.bias"] = torch.nn.Parameter(torch.cat([torch.ones(3), state["lm_head.bias"]]).double()[3:])
    state["position_ids"] = torch.arange(5)
    folder.mkdir(exist_ok=True)
    torch.save(state, folder / "whole.bin")
    small = {"x": torch.arange(3.0)}
    torch.save(small, folder / "protocol-4.bin", pickle_protocol=4)
    torch.save(small, folder / "legacy.bin", _use_new_zipfile_serialization=False)
    torch.save(small | {"y": Program()}, folder / "program.bin")


if __name__ == "__main__":
    write_pickles(FIXTURES / "pytorch")
