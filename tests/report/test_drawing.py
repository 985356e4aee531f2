import sys

import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist, squareform

import coterie
from coterie.report.atlas import atlas_of
from coterie.report.plot import plot


def atlas(graph, **options):
    return atlas_of(coterie.detect(graph, **options).summary().ranked)


def drawn(model):
    figure = Figure()
    ax = plot(model, figure.subplots())
    figure.draw_without_rendering()
    return ax, {collection.get_gid(): collection for collection in ax.collections}


@pytest.mark.parametrize("count", [2, 3, 20, 600])
def test_discs_never_overlap_and_members_stay_inside(count):
    picture = atlas(nx.ring_of_cliques(count, 6), resolution=max(1, count / 20))
    assert len(picture.ids) == count
    gaps = squareform(pdist(np.c_[picture.centres.real, picture.centres.imag]))
    gaps -= picture.radii[:, None] + picture.radii
    assert gaps[~np.eye(count, dtype=bool)].min() > 0
    assert np.abs(np.concatenate(picture.spots)).max() < 1


def test_tied_communities_lie_close_and_differ_in_colour():
    picture = atlas(nx.ring_of_cliques(24, 8))
    centres, ties = picture.centres, picture.ties
    assert ties.drawn.sum() == 24 and np.allclose(ties.share, 0.5)
    tied = np.abs(centres[ties.source] - centres[ties.target]).mean()
    distances = np.abs(centres[:, None] - centres) + 9 * np.eye(24)
    assert tied < 0.6 * np.median(distances)
    assert (picture.colours[distances.argmin(axis=1)] != picture.colours).all()


def test_ties_match_the_cuts_between_communities(karate):
    graph, parts = nx.karate_club_graph(), karate.communities
    ties = atlas_of(karate.summary().ranked).ties
    cuts = [nx.cut_size(graph, parts[s], parts[t]) for s, t in zip(*ties[:2], strict=True)]
    assert np.allclose(ties.weight * 78, cuts)
    assert sum(cuts) == sum(nx.cut_size(graph, part) for part in parts)


def test_a_small_network_is_plotted_node_by_node(karate):
    ax, parts = drawn(karate.model)
    assert len(parts["nodes"].get_offsets()) == 34 and len(parts[None].get_segments()) == 78
    assert len(np.unique(parts["nodes"].get_facecolor(), axis=0)) == karate.k
    assert ax.get_title() == "4 communities, modularity 0.420"


def test_a_large_network_is_plotted_as_discs():
    found = coterie.detect(nx.ring_of_cliques(800, 5))
    _, parts = drawn(found.model)
    assert "nodes" not in parts and len(parts["discs"].get_offsets()) == found.k


def test_odd_results_can_be_plotted(awkward, updated):
    assert "$x^$" in [text.get_text() for text in drawn(awkward.model)[0].texts]
    assert "not drawn: 1 " in drawn(updated)[0].get_title()
    assert "not drawn: 3 " in drawn(coterie.detect(nx.empty_graph(3)).model)[0].get_title()


def test_a_missing_matplotlib_is_explained(karate, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"coterie\[plot\]"):
        karate.plot()
