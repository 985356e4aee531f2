"""The three methods as scikit-learn-style estimators. Their fields are every knob there is."""

from copy import copy
from dataclasses import fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from coterie.errors import InputError
from coterie.feedback import collecting_notices, notify, showing_progress
from coterie.gaer.options import GaerOptions
from coterie.io import read
from coterie.leiden.method import LeidenOptions, fit_leiden
from coterie.multiplex.options import MultiplexOptions
from coterie.network.evidence import as_evidence, encoding_for
from coterie.network.network import Network
from coterie.numeric.parallel import using_threads
from coterie.partition.labels import by_falling_size
from coterie.partition.model import Model
from coterie.partition.options import Fit, Options
from coterie.result import Result


class Estimator(Options):
    """After `fit`: `labels_`, `nodes_`, and the whole `result_`."""

    name: ClassVar[str]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            if name not in self.get_params():
                able = [other for other, kind in METHODS.items() if name in kind().get_params()]
                hint = f"; {' and '.join(able)} can" if able else ""
                raise InputError(f"the method {self.name} cannot honour {name}{hint}")
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        inputs = InputTags(sparse=True, pairwise=True, positive_only=True)
        return Tags("clusterer", TargetTags(required=False), input_tags=inputs)

    def __repr__(self) -> str:
        changed = (f for f in fields(self) if getattr(self, f.name) is not f.default)
        shown = ", ".join(f"{field.name}={getattr(self, field.name)!r}" for field in changed)
        return f"{type(self).__name__}({shown})"

    def fit(
        self,
        graph: Any,
        y: Any = None,
        *,
        nodes: Any = None,
        features: Any = None,
        attributes: Any = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Self:
        """Find the communities of anything that `coterie.read` takes. `y` is never looked at."""
        with using_threads(threads), showing_progress(progress):
            network = read(graph, nodes=nodes, features=features)
            self.result_ = Result(self.model_of(network, attributes))
        self.nodes_, self.labels_ = self.result_.nodes, self.result_.labels
        return self

    def fit_predict(self, graph: Any, y: Any = None, **inputs: Any) -> np.ndarray:
        return self.fit(graph, **inputs).labels_

    def model_of(self, network: Network, attributes: Any) -> Model:
        with collecting_notices() as notices:
            encoding = encoding_for(network, attributes)
            features = as_evidence(network.features, network.columns, encoding, network.n_nodes)
            evidence = replace(network, features=features)
            self.check(evidence)
            if not len(network.links.indices):
                notify(f"{network.origin} has no links, so modularity is undefined.")
            fit = self._run(evidence)
        fit.labels = by_falling_size(fit.labels)
        return Model(
            network,
            fit,
            self.name,
            {
                name: copy(value) if isinstance(value, dict | list | set | np.ndarray) else value
                for name, value in self.get_params().items()
            },
            encoding,
            (*network.notices, *notices),
            next_id=int(fit.labels.max()) + 1,
        )

    def _run(self, network: Network) -> Fit:
        raise NotImplementedError


class Leiden(Estimator, LeidenOptions):
    """Modularity optimisation. `LeidenOptions` describes the parameters."""

    name = "leiden"

    def _run(self, network: Network) -> Fit:
        return fit_leiden(network, self)


class GAER(Estimator, GaerOptions):
    """A graph autoencoder of the modularity matrix. `GaerOptions` describes the parameters."""

    name = "gaer"

    @property
    def embedding_(self) -> np.ndarray | None:
        return self.result_.embedding

    def _run(self, network: Network) -> Fit:
        from coterie.gaer.method import fit_gaer

        return fit_gaer(network, self)


class MOEACPI(Estimator, MultiplexOptions):
    """Evolutionary search on layers. `MultiplexOptions` describes the parameters."""

    name = "moea-cpi"

    def _run(self, network: Network) -> Fit:
        from coterie.multiplex.method import fit_multiplex

        return fit_multiplex(network, self)


METHODS: dict[str, type[Estimator]] = {kind.name: kind for kind in (Leiden, GAER, MOEACPI)}
