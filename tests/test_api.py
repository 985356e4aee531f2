import copy
import pickle
import random

import networkx as nx
import numpy as np
import pytest
from graphs import METHODS, TRIANGLES, cliques, groups, planted
from sklearn.base import clone, is_clusterer
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

import coterie
from coterie import GAER, MOEACPI, InputError, Leiden, feedback, metrics

ESTIMATORS = [Leiden, GAER, MOEACPI]


def test_every_public_name_exists():
    assert all(getattr(coterie, name) for name in dir(coterie))
    assert not hasattr(coterie, "nothing")


@pytest.mark.parametrize(
    ("graph", "options", "method"),
    [
        (TRIANGLES, {}, "leiden"),
        (TRIANGLES, {"k": 2}, "gaer"),
        (nx.Graph(TRIANGLES), {"features": np.eye(6)}, "gaer"),
        (cliques(150, 3), {"k": 150}, "leiden"),
        ({"x": TRIANGLES, "y": TRIANGLES}, {"k": 2}, "moea-cpi"),
    ],
)
def test_the_input_chooses_the_method(graph, options, method):
    assert coterie.detect(graph, **options).method == method


def test_a_result_follows_the_callers_nodes_and_numbers_by_falling_size():
    graph = nx.Graph([("y", "z"), *TRIANGLES, ("f", "g")])
    found = coterie.detect(graph)
    assert found.nodes.tolist() == list(graph)
    assert found.labels.tolist() == [2, 2, 1, 1, 1, 0, 0, 0, 0]
    assert found.communities == [{*"defg"}, {*"abc"}, {*"yz"}]
    assert (found.k, found["a"], len(found), "q" in found) == (3, 1, 9, False)
    assert found.to_frame().columns == ["node", "community", "confidence"]


@pytest.mark.parametrize("method", METHODS)
def test_features_count_for_every_method(method):
    matrix, truth = planted(300, 3, 0.4, degree=6)
    features = np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.2, (300, 8))
    without = metrics.nmi(coterie.detect(matrix, method=method, k=3), truth)
    found = coterie.detect(matrix, method=method, k=3, features=features)
    assert metrics.nmi(found, truth) > 0.9 > without


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"method": "louvain"}, "one of auto, leiden, gaer, moea-cpi"),
        ({"method": Leiden}, "method must be"),
        ({"method": "leiden", "recipe": "paper"}, "cannot honour recipe; gaer and moea-cpi can"),
        ({"method": "leiden", "refine": True}, "cannot honour refine"),
        ({"method": "leiden", "device": "cuda"}, "cannot honour device"),
        ({"method": "moea-cpi", "checkpoint": "folder"}, "cannot honour checkpoint"),
        ({"k": 2, "resolution": 2}, "cannot honour resolution"),
        ({"layer_weights": {"x": 1}}, "no layers"),
        ({"feature_weight": 0.5}, "no features"),
        ({"attributes": ["age"]}, "node table"),
        ({"effort": "most"}, "effort must be one of"),
        ({"resolution": 0}, "above 0"),
        ({"resolution": float("nan")}, "above 0"),
        ({"resolution": "high"}, "above 0"),
        ({"seed": -1}, "seed"),
        ({"threads": 0}, "threads"),
        ({"threads": True}, "threads"),
        ({"previous": "model"}, "previous"),
    ],
)
def test_an_option_is_honoured_or_refused(options, reason):
    with pytest.raises(InputError, match=reason):
        coterie.detect(TRIANGLES, **options)


def test_options_that_ask_for_nothing_are_accepted():
    assert groups(coterie.detect(TRIANGLES, device="cpu", refine=False)) == "abc|def"


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_estimators_follow_scikit_learn(kind):
    estimator = kind(k=2, seed=3)
    assert repr(estimator) == f"{kind.__name__}(k=2, seed=3)"
    assert is_clusterer(estimator)
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)
    before = estimator.get_params()
    assert estimator.fit(TRIANGLES) is estimator
    assert estimator.get_params() == before
    assert (estimator.nodes_.tolist(), groups(estimator.result_)) == ([*"abcdef"], "abc|def")
    assert np.array_equal(pickle.loads(pickle.dumps(estimator)).labels_, estimator.labels_)
    twin = clone(estimator)
    assert twin.get_params() == before
    assert not hasattr(twin, "labels_")
    assert len(set(twin.set_params(k=3).fit_predict(TRIANGLES))) == 3
    with pytest.raises(ValueError, match="colour"):
        twin.set_params(colour="red")


def test_an_estimator_ends_a_pipeline():
    truth = np.arange(90) % 3
    points = 10 * np.eye(3)[truth] + np.random.default_rng(0).normal(size=(90, 3))
    steps = make_pipeline(KNeighborsTransformer(mode="connectivity", n_neighbors=15), Leiden())
    assert metrics.ari(steps.fit_predict(points), truth) == 1


def test_detect_overrides_an_estimator_without_changing_it():
    estimator = Leiden(k=3, seed=7)
    assert coterie.detect(TRIANGLES, method=estimator).summary().seed == 7
    assert coterie.detect(TRIANGLES, method=estimator, k=4).k == 4
    assert vars(estimator) == vars(Leiden(k=3, seed=7))


def test_a_result_does_not_share_the_callers_options():
    weights = {"x": 1, "y": 2}
    found = coterie.detect(dict.fromkeys("xy", TRIANGLES), method="leiden", layer_weights=weights)
    weights.clear()
    assert found.model.options["layer_weights"] == {"x": 1, "y": 2}


@pytest.mark.parametrize("method", METHODS)
def test_the_seed_alone_decides_and_nothing_else_is_touched(method):
    import torch

    def global_states():
        states = random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()  # noqa: NPY002
        return pickle.dumps(states), torch.get_num_threads()

    graph = nx.gnm_random_graph(80, 200, 0)
    features = np.random.default_rng(0).normal(size=(80, 5)).astype(np.float32)
    originals, before = copy.deepcopy((graph, features)), global_states()
    options = {"features": features, "method": method, "threads": 1, "k": 6}
    first, again, other = (coterie.detect(graph, seed=seed, **options) for seed in (1, 1, 2))
    assert global_states() == before
    assert nx.utils.graphs_equal(graph, originals[0])
    assert np.array_equal(features, originals[1])
    assert np.array_equal(first.labels, again.labels)
    assert np.array_equal(first.confidence, again.confidence)
    assert not np.array_equal(first.labels, other.labels)


def test_previous_keeps_the_ids():
    before = coterie.detect([*TRIANGLES, ("a", "x")])
    grown = [*TRIANGLES, ("a", "x"), *((new, old) for new in "yz" for old in "ef")]
    assert coterie.detect(grown)["a"] != before["a"]
    assert coterie.detect(grown, previous=before)["a"] == before["a"]


@pytest.mark.parametrize(("progress", "shown"), [(True, True), (False, False), (None, False)])
def test_progress_goes_to_standard_error_when_asked_for(monkeypatch, capsys, progress, shown):
    monkeypatch.setattr(feedback, "SECONDS_BEFORE_A_BAR", -1)
    coterie.detect(TRIANGLES, progress=progress)
    printed = capsys.readouterr()
    assert (printed.out, "Finding communities" in printed.err) == ("", shown)
