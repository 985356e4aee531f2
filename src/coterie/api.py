"""`detect` and `load`: the two ways to a result."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from coterie.errors import InputError
from coterie.estimators import METHODS, Estimator
from coterie.feedback import showing_progress
from coterie.io import read
from coterie.network.network import Network
from coterie.numeric.parallel import using_threads
from coterie.partition.options import check_choice, check_whole
from coterie.result import Result

MANY_COMMUNITIES = 100  # from here an embedding has too few dimensions to tell them apart
HONOURED_BY_ALL: dict[str, tuple[Any, ...]] = {"device": ("cpu", "auto"), "refine": (False,)}


def detect(
    graph: Any,
    *,
    k: int | None = None,
    nodes: Any = None,
    features: Any = None,
    attributes: Sequence[str] | str | None = None,
    method: str | Estimator = "auto",
    recipe: str | None = None,
    seed: int | None = None,
    resolution: float | str | None = None,
    effort: str | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    layer_weights: Mapping[Any, float] | None = None,
    feature_weight: float | None = None,
    refine: bool | None = None,
    previous: Result | None = None,
    device: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    weighted: bool = True,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    layer: str | int | None = None,
    header: bool | None = None,
    format: str | None = None,
) -> Result:
    """Find the communities of a network, from its links, node attributes and layers.

    `graph`, `nodes`, `features` and the options from `weighted` on are those of `coterie.read`.
    `attributes` names the columns of the node table that count as evidence, or is "all".
    `method` is "auto", "leiden", "gaer", "moea-cpi" or a configured estimator, whose parameters
    the options from `k` to `checkpoint` override; `seed` is 0 unless set. `previous` is an earlier
    result, whose community ids are kept where communities survive.

    Raises `InputError` for any fault in the input, and for an option that the method cannot honour.
    """
    given = {
        "k": k,
        "recipe": recipe,
        "seed": seed,
        "resolution": resolution,
        "effort": effort,
        "min_size": min_size,
        "max_size": max_size,
        "layer_weights": layer_weights,
        "feature_weight": feature_weight,
        "refine": refine,
        "device": device,
        "checkpoint": checkpoint,
    }
    options = {name: value for name, value in given.items() if value is not None}
    if not isinstance(method, Estimator):
        check_choice("method", method, ["auto", *METHODS])
    if k is not None:
        check_whole("k", k, 1)
    if previous is not None and not isinstance(previous, Result):
        raise InputError("previous must be a result of detect, update or load")

    with using_threads(threads), showing_progress(progress):
        network = read(
            graph,
            nodes=nodes,
            features=features,
            weighted=weighted,
            source=source,
            target=target,
            weight=weight,
            layer=layer,
            header=header,
            format=format,
        )
        if isinstance(method, Estimator):
            estimator = type(method)(**method.get_params())
        else:
            estimator = METHODS[
                choose_method(network, k, attributes) if method == "auto" else method
            ]()
        for name, values in HONOURED_BY_ALL.items():
            if options.get(name) in values and name not in estimator.get_params():
                del options[name]
        model = estimator.set_params(**options).model_of(network, attributes)
        if previous is not None:
            from coterie.live.matching import carry_ids_over

            model = carry_ids_over(previous.model, model)
    return Result(model)


def choose_method(network: Network, k: int | None, attributes: Any) -> str:
    if network.n_layers > 1:
        return "moea-cpi"
    if network.features is not None or attributes is not None:
        return "gaer"
    return "gaer" if k is not None and k < MANY_COMMUNITIES else "leiden"


def load(path: str | os.PathLike[str]) -> Result:
    """Open a model that `Result.save` wrote. Nothing in the file is ever run."""
    from coterie.io.model import read_model

    return Result(read_model(path))
