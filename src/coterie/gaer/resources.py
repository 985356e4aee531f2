"""Where a job runs, and whether it fits there."""

from typing import Any

import torch

from coterie.errors import InputError
from coterie.gaer.encoders import MOST_CHUNKS, SAMPLES_AT_ONCE
from coterie.gaer.options import GaerOptions
from coterie.numeric.blend import structure_width
from coterie.numeric.compression import WIDTH

GPU_ENTRIES = 1_000_000  # below this, starting CUDA takes longer than the CPU needs


def memory_needed(n_nodes: int, entries: int, features: Any, options: GaerOptions) -> int:
    """An estimate, in bytes, of the most that a run holds beside the network."""
    k = options.k or 32
    clustering = 120 * k * k
    if options.recipe == "paper":
        drawn = n_nodes * options.samples * options.is_two_stage
        held = max(min(drawn, SAMPLES_AT_ONCE), drawn // MOST_CHUNKS) * max(options.widths)
        sampling = held * (48 if options.aggregator == "lstm" else 12)
        return clustering + 64 * n_nodes * sum(options.widths) + 24 * entries + sampling
    inputs = 0 if features is None else min(features.shape[1], WIDTH)
    return clustering + 4 * n_nodes * (2 * (inputs + structure_width(k)) + 64) + 12 * entries


def choose_device(name: str, entries: int, needed: int) -> torch.device:
    """With "auto", CUDA is taken for a job large enough to gain and small enough to fit."""
    if name == "auto":
        worthwhile = entries >= GPU_ENTRIES and torch.cuda.is_available()
        return torch.device(
            "cuda" if worthwhile and needed < torch.cuda.mem_get_info()[0] else "cpu"
        )
    kind, _, index = str(name).partition(":")
    if kind not in ("cpu", "cuda") or not (index or "0").isdigit():
        raise InputError(f'device must be "auto", "cpu", "cuda" or "cuda:N", not {name!r}')
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        found = (
            "no CUDA device"
            if not torch.cuda.is_available()
            else f"only {torch.cuda.device_count()}"
        )
        raise InputError(f'device="{name}" was asked for, but PyTorch finds {found} here')
    device = torch.device(name)
    if kind == "cuda" and needed > (free := torch.cuda.mem_get_info(device)[0]):
        raise InputError(
            f"this job needs about {needed / 1e9:.1f} GB; the GPU has {free / 1e9:.1f} GB free"
        )
    return device
