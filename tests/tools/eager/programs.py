"""Each `run_*` function is run by torch and by modellint, and every shape that modellint gives must be the real one.

All are exact, but for names that start with `vague`.
"""

import math

import numpy as np
import torch
from einops import pack, parse_shape, rearrange, unpack
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Attention(nn.Module):
    def __init__(self, dim, heads):
        super().__init__()
        self.heads, self.qkv = heads, nn.Linear(dim, dim * 3)

    def forward(self, x):
        batch, length, width = x.shape
        q, k, v = self.qkv(x).view(batch, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4).unbind(0)
        scores = q @ k.transpose(-2, -1) / math.sqrt(width // self.heads)
        merged = (scores.softmax(-1) @ v).transpose(1, 2).reshape(*x.shape[:-1], width)
        return merged


def run_arithmetic_on_sizes():
    x = Attention(12, 3)(torch.randn(2, 16, 12))
    side = int(math.sqrt(x.size(1)))
    grid = x.transpose(1, 2).reshape(len(x), -1, side, side)
    halves = torch.zeros(grid.shape[:2] + (math.ceil(side / 3), max(grid.shape[-1], 7), x.dim()))  # noqa: RUF005
    flat = grid.view(-1, grid.shape[2:].numel()) if grid.is_contiguous() else grid.reshape(-1, 16)
    rows = torch.stack([row.sum(0) for row in x])
    chosen = x[:, :1] if x.shape[1:] == (16, 12) and x.ndim in (2, 3) else x
    values, places = x.max(1)
    top = x.topk(3).indices
    cast = torch.ones(3, dtype=places.dtype).to(x.device)
    sized = torch.zeros(torch.Size([2]) + top.size()).flatten()[: torch.Size([2, 3]).numel()]
    return sized, halves, flat, rows, chosen, values, top, cast


def run_changes_in_place():
    model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.utils.weight_norm(nn.Conv2d(4, 4, 1)))
    model[0].stride = (2, 2)
    model[0].weight = nn.Parameter(torch.randn(4, 3, 5, 5))
    model[0].register_forward_pre_hook(lambda layer, inputs: inputs[0][None])
    image = torch.randn(3, 21, 21)
    out = model.double()(image.double())
    image.unsqueeze_(0)
    batch = image + 1
    return out, batch


class Block(nn.Module):
    def __init__(self, width, stride):
        super().__init__()
        self.conv = nn.Conv2d(width, width, 3, stride, 1)

    def forward(self, x):
        return self.conv(x)


def stack(count):
    return nn.Sequential(*[Block(4, 1) for _ in range(count)])


def run_many_like_layers():
    first, second, third = stack(80), stack(80), stack(80)
    second[0].conv = nn.Conv2d(2, 4, 1)
    third[70].conv.stride = (2, 2)
    strided = nn.Sequential(*[Block(4, stride) for stride in (3, 4)])
    untouched = first(torch.randn(1, 4, 24, 24))
    small = strided(untouched)
    vague_replaced = second(torch.randn(1, 2, 8, 8))
    vague_changed = third(torch.randn(1, 4, 8, 8))
    return small, vague_replaced, vague_changed


def run_open_choices():
    layers = [nn.Linear(4, 6), nn.Linear(6, 8)]
    x = torch.randn(2, 4)
    vague_picked = layers[int(np.random.randint(0, 1))](x)
    if np.random.rand() > 2:
        layers.append(nn.Linear(8, 3))
    vague_run = nn.Sequential(*layers)(x)
    vague_kept = x[x[:, 0] > 0] if np.random.rand() > 2 else x
    stages = []
    for layer in (nn.Linear(4, 6), nn.Linear(5, 5)):
        stages.append(layer)
        if np.random.rand() < 2:
            break
    vague_early = nn.Sequential(*stages)(x)
    return vague_early, vague_picked, vague_run, vague_kept


def run_other_libraries():
    data = torch.from_numpy(np.random.rand(2, 3, 4) * 2)
    head = nn.Linear(int(np.prod(data.shape[1:])), int(np.ceil(5 / 2)))
    out = head(torch.from_numpy(np.zeros((2, 12)).astype(np.float32)))
    packed, shapes = pack([data, data[:, 0]], "b * d")
    whole, single = unpack(packed, shapes, "b * d")
    split = rearrange(out, "b n -> n b 1", **parse_shape(data, "b _ _"))
    return whole, single, split


class Pairs(torch.utils.data.Dataset):
    def __len__(self):
        return 20

    def __getitem__(self, index):
        return {"image": torch.zeros(3, 4), "label": 1}


def run_loaders_and_transforms():
    rows, labels = next(iter(DataLoader(TensorDataset(torch.randn(6, 4), torch.randn(6)), batch_size=8)))
    image = next(iter(DataLoader(Pairs(), batch_size=5)))["image"]
    label = next(iter(DataLoader(Pairs(), 5)))["label"]
    mapped = torch.vmap(lambda row: torch.cat([row, row], 0))(rows)
    vague_across = torch.vmap(lambda column: column @ labels, in_dims=1)(rows)
    vague_slope = torch.func.grad(lambda x: x.sum())(rows)
    return image, label, mapped, vague_across, vague_slope
