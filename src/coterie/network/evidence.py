"""Joining a feature matrix and encoded attributes into the one matrix that methods see."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from coterie.network.network import Network

if TYPE_CHECKING:
    import polars as pl

    from coterie.network.attributes import Encoding


def encoding_for(network: Network, attributes: Any) -> Encoding | None:
    if attributes is None:
        return None
    from coterie.network.attributes import fit_encoding

    one_name = isinstance(attributes, str) and attributes != "all"
    return fit_encoding(network.columns, [attributes] if one_name else attributes)


def as_evidence(
    features: Any, columns: pl.DataFrame | None, encoding: Encoding | None, n_rows: int
) -> Any:
    """Where there are both, rows of each are scaled to length 1, so that they count equally."""
    if encoding is None:
        return features
    encoded = encoding.transform(columns, n_rows)
    if features is None:
        return encoded
    from scipy.sparse import csr_array, hstack

    blocks = [
        csr_array(features if hasattr(features, "tocsr") else np.nan_to_num(features)),
        encoded,
    ]
    lengths = [np.sqrt(block.multiply(block).sum(axis=1))[:, None] for block in blocks]
    scaled = [b.multiply(1 / np.maximum(n, 1e-30)) for b, n in zip(blocks, lengths, strict=True)]
    return csr_array(hstack(scaled), dtype=np.float32)
