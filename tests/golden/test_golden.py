"""Models that an earlier release saved open whole, and forged copies of them are refused or harmless."""

import copy
import re
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import featlift
from featlift.persistence.archive import read_archive, write_archive
from featlift.persistence.kinds import ESTIMATORS, RECORDS
from featlift.persistence.model_file import read_model, write_model

MODELS = sorted(Path(__file__).parent.glob("format*/*.featlift"))
each_model = pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")


def example(path):
    """The name of a method, its input and its answer."""
    with np.load(path.with_suffix(".npz")) as kept:
        X = kept["X"] if "X" in kept else pd.read_csv(path.with_suffix(".csv"))
        return str(kept["method"]), X, kept["answers"]


@each_model
def test_an_old_model_gives_its_old_answers(path):
    model, (method, X, answers) = featlift.load(path), example(path)
    np.testing.assert_allclose(getattr(model, method)(X), answers, rtol=1e-3, atol=1e-3)
    if hasattr(model, "explain"):
        np.testing.assert_allclose(model.explain(X).scores.squeeze(), answers, rtol=1e-3, atol=1e-3)
        assert len(model.describe())


@pytest.mark.filterwarnings("ignore:.*holds rows")
def test_every_kind_of_record_and_estimator_is_in_some_model(tmp_path):
    for place, path in enumerate(MODELS):  # Saving again gives the records that migration leads to.
        saved = read_model(path)
        write_model(saved.estimator(), tmp_path / str(place), saved.reading)
    text = b"".join(zipfile.Path(path, "model.json").read_bytes() for path in tmp_path.iterdir()).decode()
    assert set(re.findall(r'"record":\["(\w+)"', text)) == set(RECORDS)
    assert set(re.findall(r'"estimator":"(\w+)"', text)) == ESTIMATORS


def slots(node):
    """Every container and key under a JSON node."""
    for key, child in (
        node.items() if isinstance(node, dict) else enumerate(node) if type(node) is list else ()
    ):
        yield node, key
        yield from slots(child)


def forged(document, arrays, version, rng):
    """One value of the document, or one array, changed."""
    document, arrays = copy.deepcopy(document), list(arrays)
    if rng.random() < 0.4:
        places = list(slots(document["model"]))
        node, key = places[rng.integers(len(places))]
        node[key] = [None, -1, 0, 2**40, 1.5, "x", [], {"array": 0}, {"record": ["os.system", {}]}][
            rng.integers(9)
        ]
        return document, arrays, version
    place = rng.integers(len(arrays))
    array = np.array(arrays[place], ndmin=1)
    if rng.random() < 0.5 and array.size and array.dtype.kind in "iu":
        array.flat[rng.integers(array.size)] = rng.choice([np.iinfo(array.dtype).max // 2, -1]).astype(
            array.dtype
        )
    else:
        array = [array[:-1], array[..., :-1], array[:0], array[None], np.concatenate([array] * 2)][
            rng.integers(5)
        ]
    arrays[place] = array
    return document, arrays, version


@each_model
def test_a_forged_model_with_a_right_checksum_is_refused_or_runs(path, tmp_path):
    rng, content, (method, X, _) = np.random.default_rng(0), read_archive(path), example(path)
    refusals = 0
    for _ in range(40):
        write_archive(tmp_path / "forged", *forged(*content, rng))
        try:
            assert len(getattr(featlift.load(tmp_path / "forged"), method)(X)) == len(X)
        except featlift.InputError:
            refusals += 1
    assert refusals > 10


@each_model
@pytest.mark.parametrize("number", [np.nan, np.inf])
def test_a_number_that_is_not_finite_is_refused_unless_it_marks_a_gap_or_an_end(path, number, tmp_path):
    (document, arrays, version), (method, X, _) = read_archive(path), example(path)
    for place, array in enumerate(arrays):
        if array.dtype.kind == "f" and array.size:
            spoilt = array.copy()
            spoilt.flat[0] = number
            write_archive(tmp_path / "m", document, [*arrays[:place], spoilt, *arrays[place + 1 :]], version)
            with suppress(featlift.InputError):
                assert np.isfinite(getattr(featlift.load(tmp_path / "m"), method)(X)).all()
