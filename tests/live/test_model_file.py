import datetime
import json
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import coterie
from coterie import InputError
from coterie.generate import planted


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.coterie"


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7", "NA", "\x07</script>é"],
        [1, 10**12, 2**53, 2**53 + 1],
        [2**70, -1.5, True, "x"],
        [(0, 1), (0, ("a", 2.5)), (), ("b", None)],
    ],
)
def test_ids_come_back_with_their_types_and_in_order(ids, path):
    found = coterie.detect([(ids[0], ids[1]), (ids[2], ids[3])], nodes=ids[::-1])
    later = found.update(remove=[(ids[2], ids[3])], remove_nodes=[ids[0]])
    for result in (found, later):
        result.save(path)
        loaded = coterie.load(path)
        assert repr(loaded.nodes.tolist()) == repr(result.nodes.tolist())
        assert (loaded.communities, loaded.changes) == (result.communities, result.changes)


@pytest.mark.parametrize("options", [{"k": np.int64(4)}, {"method": "leiden"}, {"recipe": "paper"}])
def test_a_loaded_result_is_the_saved_one(arriving, options, path):
    found = arriving.fit(**options)
    found.save(path)
    loaded = coterie.load(path)
    given = {"nodes": arriving.new, "features": arriving.features[200:]}
    placements = [result.assign(arriving.edges, **given) for result in (found, loaded)]
    for one, other in ((found, loaded), placements):
        assert one.labels.tolist() == other.labels.tolist()
        assert one.confidence.tolist() == other.confidence.tolist()
    assert np.array_equal(found.embedding, loaded.embedding)
    assert str(found.summary()) == str(loaded.summary())


def test_only_the_columns_that_count_are_saved(path):
    table = pl.DataFrame({"id": list("abcd"), "team": list("xxyy"), "secret": list("1234")})
    coterie.detect([("a", "b"), ("c", "d")], nodes=table, attributes="team").save(path)
    assert coterie.load(path).network.columns.columns == ["team"]
    assert b"secret" not in path.read_bytes()


def test_what_cannot_be_saved_is_refused_by_name(triangles, path):
    import torch

    class Total(torch.nn.Module):
        def forward(self, own, neighbours):
            return neighbours.sum(dim=1)

    triangles.save(path)
    day, method = datetime.date(2020, 1, 1), coterie.GAER(k=2, recipe="paper", epochs=1)
    for found, message in (
        (coterie.detect([(day, 1)]), "the id .*, of type date"),
        (coterie.detect([((1, b"x"), 1)]), "of type bytes"),
        (coterie.detect({day: [(1, 2)]}), "the layer name .*, of type date"),
        (coterie.detect([(1, 2)], method=method.set_params(aggregator=Total())), r"\(Total\)"),
    ):
        with pytest.raises(InputError, match=message):
            found.save(path)
    assert list(path.parent.iterdir()) == [path] and coterie.load(path).k == 2


def test_no_cut_or_changed_byte_goes_unnoticed(triangles, path):
    triangles.save(path)
    whole = path.read_bytes()
    damaged = [whole[:length] for length in range(0, len(whole), 7)] + [whole + b"\0"]
    damaged += [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in range(len(whole))]
    for contents in damaged:
        path.write_bytes(contents)
        with pytest.raises(InputError, match=r"model\.coterie: .*Coterie"):
            coterie.load(path)


def test_other_files_are_told_apart(triangles, path):
    with pytest.raises(InputError, match="no such file"):
        coterie.load(path)
    with pytest.raises(InputError, match="cannot be written"):
        triangles.save(path / "model")
    save_file({"weights": np.ones(3)}, path)
    with pytest.raises(InputError, match="this is not a Coterie model"):
        coterie.load(path)
    save_file({"weights": np.ones(3)}, path, {"format": "coterie-model", "version": "2"})
    with pytest.raises(InputError, match="a newer Coterie saved this model"):
        coterie.load(path)


def test_the_file_is_plain_safetensors(triangles, path):
    triangles.save(path)
    arrays = load_file(path)
    assert json.loads(arrays["facts"].tobytes())["ids"] == list("abcdef")
    assert arrays["links.indices"][:4].tolist() == [1, 2, 0, 2]
    with safe_open(path, "numpy") as stored:
        assert set(stored.metadata()) == {"format", "version", "crc32"}


SAVING_FOR_EVER = """
import itertools, sys, coterie
results = [coterie.load(name) for name in sys.argv[2:]]
print(flush=True)
for result in itertools.cycle(results):
    result.save(sys.argv[1])
"""


def test_a_kill_during_a_save_leaves_a_whole_model(path, tmp_path):
    sources = [tmp_path / "old", tmp_path / "new"]
    for source, size in zip(sources, (20_000, 30_000), strict=True):
        coterie.detect(planted(size, 10)[0], effort="fast").save(source)
    path.write_bytes(sources[0].read_bytes())
    for delay in (0.002, 0.011, 0.027):
        command = [sys.executable, "-c", SAVING_FOR_EVER, path, *sources]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            time.sleep(delay)
            assert process.poll() is None
            process.kill()
        assert len(coterie.load(path)) in (20_000, 30_000)
