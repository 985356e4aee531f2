import pytest

from coterie.io import read


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, exactly as given, and return its path."""

    def save(content, name="edges.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture(scope="session")
def links():
    """Read a graph into {"u v": weight}, or {"u v layer": weight}, with the ends sorted."""

    def links_of(graph, **options):
        network = read(graph, **options)
        ids, found = network.ids.values.tolist(), {}
        for source, target, weight, layer in zip(*network.links.records(), strict=True):
            words = sorted([str(ids[source]), str(ids[target])])
            words += [str(network.layer_names[layer])] if network.layer_names else []
            found[" ".join(words)] = float(f"{weight:.12g}")
        return found

    return links_of
