"""`torchrun ... -m coterie detect`: the command as one of several ranks."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import distributed

from coterie.atomic import replacing
from coterie.cli.output import Destinations
from coterie.errors import InputError
from coterie.gaer.options import GaerOptions
from coterie.gaer.ranks import fit_shared
from coterie.gaer.resources import choose_device
from coterie.io import check_destination
from coterie.io.share import Sources, read_share
from coterie.numeric.team import Team
from coterie.partition import scores
from coterie.partition.options import check_choice, check_share, check_whole
from coterie.report.summary import as_json

HONOURED = ("k", "seed", "effort", "feature_weight", "device", "checkpoint")


def detect_on_ranks(
    edges: Any,
    columns: dict[str, Any],
    inputs: dict[str, Any],
    method: str,
    settings: dict[str, Any],
    destinations: Destinations,
) -> None:
    sources = Sources(edges, columns, not settings.pop("unweighted"), **inputs)
    options = _checked_options(sources, method, settings, destinations)
    on_gpu = options.device != "cpu" and (options.device != "auto" or torch.cuda.is_available())
    device = choose_device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if on_gpu else "cpu", 0, 0)
    if on_gpu:
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if on_gpu else "gloo")
    try:
        share = read_share(sources, distributed.get_rank(), distributed.get_world_size(), device)
        team, (labels, confidence, facts) = (
            share.team,
            fit_shared(share.graph, share.features, options, share.team),
        )
        if share.truth is not None:
            facts |= _agreement(share.truth, labels, team)
        if destinations.output or not destinations.as_json:
            frame = pl.DataFrame(
                {"node": share.ids, "community": labels, "confidence": confidence.round(4)}
            )
            _write(frame, destinations.output, team)
        if team.rank == 0 and destinations.as_json:
            print(json.dumps(as_json(facts), indent=2))
        elif team.rank == 0 and not destinations.quiet:
            print(", ".join(f"{name} {value}" for name, value in facts.items()), file=sys.stderr)
    finally:
        distributed.destroy_process_group()


def _checked_options(
    sources: Sources, method: str, settings: dict[str, Any], destinations: Destinations
) -> GaerOptions:
    asked = settings | {"save": destinations.save, "report": destinations.report}
    for name, value in asked.items():
        if (
            value not in (None, False)
            and name not in HONOURED
            and (name, value) != ("recipe", "fast")
        ):
            raise InputError(f"several ranks cannot honour --{name.replace('_', '-')}")
    if method not in ("auto", "gaer") or settings["k"] is None:
        raise InputError("several ranks run gaer alone, and need --k")
    if not isinstance(sources.edges, str) or sources.edges == "-":
        raise InputError("several ranks need one file, folder or glob that all of them can read")
    if (
        destinations.output not in (None, "-")
        and check_destination(destinations.output or "") != "csv"
    ):
        raise InputError(f"{destinations.output}: several ranks write .csv alone")
    options = GaerOptions(
        **{name: settings[name] for name in HONOURED if settings[name] is not None}
    )
    check_whole("k", options.k, 1)
    check_whole("seed", options.seed, 0)
    check_choice("effort", options.effort, ["fast", "default", "best"])
    check_choice("device, on several ranks,", options.device, ["auto", "cpu", "cuda"])
    check_share(options.feature_weight, sources.features is not None)
    return options


def _in_turn(data: bytes, team: Team) -> Iterator[bytes]:
    """On rank 0, each rank's bytes, one at a time. The other ranks send theirs and get nothing.

    They travel as tensors, because PyTorch's way of sending objects would unpickle them.
    """
    lengths = team.total(len(data) * (np.arange(team.size) == team.rank))
    if team.rank:
        distributed.send(team.tensor(np.frombuffer(data, np.uint8).copy()), 0)
        return
    yield data
    for sender in range(1, team.size):
        received = team.tensor(np.empty(lengths[sender], np.uint8))
        distributed.recv(received, sender)
        yield received.cpu().numpy().tobytes()


def _write(frame: pl.DataFrame, output: str | None, team: Team) -> None:
    with ExitStack() as stack:
        stream = sys.stdout.buffer
        if team.rank == 0 and output not in (None, "-"):
            stream = stack.enter_context(stack.enter_context(replacing(output or "")).open("wb"))
        for text in _in_turn(frame.write_csv(include_header=team.rank == 0).encode(), team):
            stream.write(text)


def _agreement(truth: pl.Series, labels: np.ndarray, team: Team) -> dict[str, Any]:
    cells = (
        pl.DataFrame({"truth": truth, "community": labels}).drop_nulls().group_by(pl.all()).len()
    )
    if not (
        parts := [pl.read_ipc(part) for part in _in_turn(cells.write_ipc(None).getvalue(), team)]
    ):
        return {}
    cells = pl.concat(parts)
    if cells.is_empty():
        raise InputError("the column of --truth is empty, so there is nothing to score against")
    pair = [
        np.repeat(column.to_numpy(), cells["len"])
        for column in (cells["truth"].rank("dense"), cells["community"])
    ]
    return {"nmi": scores.nmi(*pair), "ari": scores.ari(*pair), "accuracy": scores.accuracy(*pair)}
