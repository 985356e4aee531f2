import datetime as dt
import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from coterie.errors import InputError
from coterie.feedback import collecting_notices
from coterie.network.attributes import Encoding, fit_encoding

N = 300
GROUP = np.arange(N) % 3
TOPICS = [
    ["graph", "node", "edge", "cluster", "walk", "degree"],
    ["protein", "cell", "gene", "tissue", "enzyme", "virus"],
    ["market", "price", "trade", "bank", "credit", "labour"],
]


def people():
    """Every column tells the three groups apart."""
    rng = np.random.default_rng(0)
    days = (GROUP * 900 + rng.integers(0, 200, N)).tolist()
    return pl.DataFrame(
        {
            "age": 25 + 20 * GROUP + rng.integers(-4, 5, N),
            "income": np.exp(8 + 3 * GROUP + rng.normal(0, 0.3, N)),
            "role": np.array(["nurse", "cook", "pilot"])[GROUP],
            "joined": [dt.date(2015, 1, 1) + dt.timedelta(day) for day in days],
            "bio": ["I work on the " + " and ".join(rng.choice(TOPICS[g], 5)) for g in GROUP],
            "skills": [rng.choice(TOPICS[g], 3).tolist() for g in GROUP],
            "tags": [";".join(rng.choice(TOPICS[g], 3)) for g in GROUP],
            "vector": (3 * np.eye(8)[GROUP] + rng.normal(0, 0.5, (N, 8))).tolist(),
            "team": GROUP,
        }
    )


def encoded(table, attributes="all"):
    return fit_encoding(table, attributes).transform(table, len(table)).toarray()


def cosines(matrix):
    matrix = matrix - matrix.mean(axis=0)
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
    return matrix @ matrix.T


@pytest.mark.parametrize("name", people().columns)
def test_one_column_alone_separates_the_groups_with_unit_variance(name):
    matrix = encoded(people(), [name])
    similar, same = cosines(matrix), GROUP[:, None] == GROUP
    assert similar[same].mean() > 0.3 and similar[~same].mean() < -0.15
    assert matrix.var(axis=0).sum() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("name", people().columns)
def test_a_missing_value_is_zeros_and_zeros_are_the_mean(name):
    table = people().select(pl.when(pl.int_range(N) >= 60).then(pl.col(name)))
    matrix = encoded(table)
    assert not matrix[:60].any() and matrix[60:].any(axis=1).all()
    assert np.linalg.norm(matrix.mean(axis=0)) < 1e-4


def test_nearer_numbers_are_more_alike_despite_an_outlier():
    values = np.append(np.linspace(0, 1, 100), 1e300)
    similar = cosines(encoded(pl.DataFrame({"x": values})))[50]
    assert similar[52] > similar[58] > similar[65] > 0 > similar[90]


def test_nan_and_infinity_are_missing():
    matrix = encoded(pl.DataFrame({"x": [0.5, 1.5, 7.0, np.nan, np.inf, None]}))
    assert matrix.any(axis=1).tolist() == [True] * 3 + [False] * 3


def test_na_is_missing_unless_among_codes():
    table = pl.DataFrame({"role": ["cook", "nurse", "NA"] * 2, "land": ["NZ", "DE", "NA"] * 2})
    assert not encoded(table, ["role"])[2].any() and encoded(table, ["land"])[2].any()


@pytest.mark.parametrize(
    "kind",
    [
        pl.Decimal(10, 2),
        pl.Int128,
        pl.UInt16,
        pl.Float32,
        pl.Time,
        pl.Duration("ms"),
        pl.Datetime("ms", "Asia/Tokyo"),
    ],
    ids=str,
)
def test_every_ordered_type_encodes_as_its_numbers(kind):
    ages = people().select("age")
    assert np.allclose(encoded(ages.cast(kind)), encoded(ages), atol=1e-5)


def test_ids_names_and_constants_are_left_out_with_a_notice():
    rng = np.random.default_rng(1)
    first, last = ["Ann", "Bo", "Cy", "Di", "Ed"], [f"Ma{'c' * n}k" for n in range(200)]
    useless = {
        "n": rng.permutation(N) + 1,
        "customerId": rng.choice(10**9, N, replace=False),
        "person": [f"{rng.choice(first)} {rng.choice(last)}" for _ in range(N)],
        "first_name": rng.choice(first, N),
        "contact": [f"user{n}@example.org" for n in range(N)],
        "serial": [f"A{n}" for n in range(N)],
        "country": ["NZ"] * N,
        "ones": [1.0] * N,
        "nothing": [None] * N,
        "record": [{"a": n} for n in range(N)],
    }
    table = pl.DataFrame(useless).with_columns(role=people()["role"])
    with collecting_notices() as notices:
        assert fit_encoding(table, "all").columns == ["role"]
    assert len(notices) == 1 and all(repr(name) in notices[0] for name in useless)
    with collecting_notices() as notices:
        assert fit_encoding(table, ["n", "ones"]) is None
    assert "No attribute is left" in notices[-1]


def test_a_tiny_table_keeps_its_columns():
    table = pl.DataFrame({"age": [20, 22, 25, 61, 64, 70], "on": [True] * 3 + [False] * 3})
    assert fit_encoding(table, "all").columns == ["age", "on"]


def test_a_missing_column_or_table_is_refused():
    with pytest.raises(InputError, match=r"no column 'rol'\. Did you mean 'role'"):
        fit_encoding(people(), ["rol"])
    with pytest.raises(InputError, match="--nodes"):
        fit_encoding(None, "all")


@pytest.mark.parametrize("names", ["dim_{}", "gene {}x"])
def test_many_numeric_columns_count_as_one_embedding(names):
    values = np.random.default_rng(2).normal(size=(N, 64))
    values[0, 0] = 1e12
    table = pl.DataFrame(values, schema=[names.format(n) for n in range(64)])
    matrix = encoded(table.with_columns(role=people()["role"]))
    assert matrix.shape == (N, 67)
    assert matrix.var(axis=0).sum() == pytest.approx(2, abs=0.01)
    assert matrix[:, :64].var(axis=0).max() < 0.04


def test_an_embedding_keeps_its_geometry():
    vectors = np.random.default_rng(3).normal(size=(N, 6)) * [5, 4, 3, 2, 1, 1]
    assert np.allclose(cosines(encoded(pl.DataFrame({"v": vectors}))), cosines(vectors), atol=1e-4)


def test_numbers_called_codes_have_no_order():
    similar = cosines(encoded(pl.DataFrame({"zip code": np.array([1001, 1002, 9000])[GROUP]})))
    assert similar[0, 1] == pytest.approx(similar[0, 2], abs=1e-6)


def test_numbers_and_dates_as_text_encode_as_themselves():
    table = people().select("age", "income", "joined", "team")
    text = table.cast(pl.String)
    expected = encoded(table)
    assert np.allclose(encoded(text), expected)
    assert np.allclose(fit_encoding(table, "all").transform(text, N).toarray(), expected)


def test_new_rows_may_lack_columns_or_have_other_levels_and_types():
    table = people()
    encoding = fit_encoding(table, "all")
    fitted = encoding.transform(table, N)
    assert fitted.dtype == np.float32 and fitted.format == "csr"
    assert np.array_equal(encoding.transform(table[7], 1).toarray(), fitted[[7]].toarray())
    other = table[7].cast({"team": pl.Float32, "joined": pl.Datetime, "role": pl.Categorical})
    assert np.allclose(encoding.transform(other, 1).toarray(), fitted[[7]].toarray())
    strange = {"role": ["diver"], "age": ["old"], "vector": [[1.0]], "bio": [3], "extra": [1]}
    for unknown in (pl.DataFrame(strange), table.clear(1), pl.DataFrame(), None):
        row = encoding.transform(unknown, 1)
        assert row.shape == (1, encoding.width) and not row.nnz
    assert encoding.transform(table.clear(), 0).shape == (0, encoding.width)


def test_the_order_of_rows_and_columns_changes_nothing():
    table = people()
    turned = table.reverse().select(reversed(table.columns))
    assert np.array_equal(encoded(turned)[::-1], encoded(table))


def test_an_encoding_survives_json():
    table = people()
    saved = json.dumps(fit_encoding(table, "all").to_dict(), allow_nan=False)
    restored = Encoding.from_dict(json.loads(saved))
    assert np.array_equal(restored.transform(table, N).toarray(), encoded(table))
    with pytest.raises(InputError, match="damaged"):
        Encoding.from_dict({"blocks": [{"type": "Terms"}]})


def test_tables_without_free_text_need_no_heavy_import():
    code = (
        "import sys, polars as pl; from coterie.network.attributes import fit_encoding\n"
        "table = pl.DataFrame({'a': [1.5, 2, 9, 4], 'b': list('xxyy')})\n"
        "fit_encoding(table, 'all').transform(table, 4)\n"
        "assert not {'sklearn', 'torch'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
