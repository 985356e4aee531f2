"""Saving the state of a long run, so that it resumes to the same result after a kill."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from coterie.atomic import replacing
from coterie.errors import InputError
from coterie.feedback import notify
from coterie.gaer.options import GaerOptions
from coterie.network.features import is_sparse
from coterie.numeric.graph import Graph
from coterie.numeric.team import Team

SECONDS_BETWEEN_SAVES = 10.0

State = dict[str, Tensor]


class Checkpoint:
    """Named states in a folder; without a folder, nothing is kept.

    File names hold a digest of the data and the options, so another job's files are never read.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] | None,
        team: Team,
        job: Iterable[np.ndarray | str] = (),
    ) -> None:
        self.folder, self.team = None if folder is None else Path(folder), team
        self._saved_at = time.monotonic()
        if self.folder is None:
            return
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: cannot hold checkpoints: {error.strerror}") from error
        digest = hashlib.sha256(repr(team.bounds).encode())
        for part in job:
            digest.update(
                part.encode() if isinstance(part, str) else np.ascontiguousarray(part).data
            )
        whole_team = team.total(np.frombuffer(digest.digest()[:8], np.uint16).astype(np.int64))
        self._prefix = f"{hashlib.sha256(whole_team.tobytes()).hexdigest()[:16]}-rank{team.rank}-"

    def restore(self, name: str) -> State | None:
        """The saved state, if every rank has it from the same epoch."""
        if self.folder is None:
            return None
        try:
            state = load_file(self.folder / f"{self._prefix}{name}", str(self.team.device))
        except (OSError, SafetensorError):
            state = None
        reached = np.zeros(self.team.size, np.int64)
        reached[self.team.rank] = -1 if state is None else len(state.get("losses", ()))
        reached = self.team.total(reached)
        if reached.min() < 0 or reached.min() != reached.max():
            return None
        notify(f"Resuming from the checkpoint of the {name} in {self.folder}.")
        return state

    def save(self, name: str, state: State) -> None:
        if self.folder is not None:
            with replacing(self.folder / f"{self._prefix}{name}") as scratch:
                save_file({key: value.contiguous() for key, value in state.items()}, scratch)
            self._saved_at = time.monotonic()

    def is_due(self) -> bool:
        if self.folder is None:
            return False
        return bool(self.team.total(int(time.monotonic() - self._saved_at > SECONDS_BETWEEN_SAVES)))

    def stage(self, name: str, compute: Callable[[], State]) -> State:
        state = self.restore(name)
        if state is None:
            self.save(name, state := compute())
        return state

    def clear(self) -> None:
        if self.folder is not None:
            for path in self.folder.glob(f"{self._prefix}*"):
                path.unlink()


def checkpoint_for(graph: Graph, features: Any, options: GaerOptions, team: Team) -> Checkpoint:
    """The checkpoint of one job, named by all that its result depends on."""
    arrays = [] if features is None else [features]
    if is_sparse(features):
        arrays = [features.indptr, features.indices, features.data]
    names = [field.name for field in fields(options) if field.name != "checkpoint"]
    settings = repr([getattr(options, name) for name in names])
    return Checkpoint(options.checkpoint, team, [*graph, *arrays, settings])
