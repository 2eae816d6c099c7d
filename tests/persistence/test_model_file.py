import copy
import datetime as dt
import io
import json
import pickle
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import featlift
from featlift import InputError
from featlift.persistence import archive
from featlift.persistence.values import pack, unpack

RNG = np.random.default_rng(0)
X = pd.DataFrame({"size": RNG.normal(size=90), "ward": ["Ms Rare", *RNG.choice(["east", "west"], 89)]})
Y = np.where(X["size"] ** 2 + (X.ward == "east") > 1.2, "ill", "well")


@pytest.fixture(scope="module")
def model():
    return featlift.SupportFeatureClassifier(class_weight={"ill": 2}).fit(X, Y)


@pytest.fixture
def path(model, tmp_path):
    featlift.save(model, tmp_path / "m.featlift")
    return tmp_path / "m.featlift"


def rezip(path, compression=zipfile.ZIP_STORED, **changes):
    """Write the archive again, with members changed. None removes one."""
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()} | changes
    with zipfile.ZipFile(path, "w", compression) as new:
        for name, content in members.items():
            if content is not None:
                new.writestr(name, content)


def test_a_loaded_model_is_the_same_to_the_bit_and_from_any_thread(model, path, tmp_path):
    loaded = featlift.load(path)
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    with ThreadPoolExecutor(4) as pool:
        for chances in pool.map(loaded.predict_proba, [X] * 8):
            np.testing.assert_array_equal(chances, model.predict_proba(X))
    pd.testing.assert_frame_equal(loaded.describe(), model.describe())
    featlift.save(loaded, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


def test_nan_is_named_on_saving_and_on_loading(model, path):
    broken = copy.copy(model)
    broken.model_ = replace(model.model_, bias=np.array([np.nan]))
    with pytest.raises(InputError, match=r"Cannot save .*'bias' of its model holds NaN"):
        featlift.save(broken, path)
    document, arrays, _ = archive.read_archive(path)
    arrays[document["model"]["record"][1]["bias"]["array"]][:] = np.nan
    archive.write_archive(path, document, arrays)
    with pytest.raises(InputError, match=r"Cannot load .*'bias' of its model holds NaN"):
        featlift.load(path)


def test_a_default_model_names_no_rare_category_and_one_that_holds_rows_says_so(path):
    assert b"east" in path.read_bytes()
    assert b"Ms Rare" not in path.read_bytes()
    with pytest.warns(UserWarning, match="holds rows of the training data"):
        featlift.save(
            featlift.SupportFeatureClassifier(families=("kernels",), rows_per_center=1).fit(X, Y), path
        )


@pytest.mark.parametrize(
    "label",
    [
        *(
            "007",
            "\ud800",
            2**70,
            True,
            -np.inf,
            b"\0",
            (1, "a"),
            frozenset({1}),
            np.float32(0.1),
            Decimal("1.10"),
        ),
        *(dt.date(2024, 2, 29), dt.timedelta(1, 2, 3), pd.Timestamp("2024-01-01T00:00:00.000000001Z")),
        *(pd.Interval(0, 1.5), pd.Period("2024-03")),
    ],
    ids=ascii,
)
def test_labels_keep_their_type_and_value(label):
    [copy] = unpack(json.loads(json.dumps(pack(np.fromiter([label], object), []))), [])
    assert (type(copy), copy) == (type(label), label)


def test_what_cannot_be_saved_leaves_the_old_file(model, path):
    before = path.read_bytes()
    for wrong, cause in [
        (featlift.SupportFeatureClassifier(), "not fitted"),
        (make_pipeline(model), "own estimators"),
        (featlift.ProximalSVC().fit(X, [int, str] * 45), "holds no code"),
    ]:
        with pytest.raises(InputError, match=cause):
            featlift.save(wrong, path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"featlift.json": '{"format": 3}'}, "newer format 3.*Upgrade"),
        ({"featlift.json": None}, "not a featlift model"),
        ({"model.json": "{}"}, "checksum"),
        ({"arrays/0.npy": None}, "added or removed"),
        ({"../extra": ""}, "added or removed"),
        ({"model.json": b" " * 2**23, "compression": zipfile.ZIP_DEFLATED}, "times its size"),
        ({"compression": zipfile.ZIP_BZIP2}, "zipped again"),
    ],
)
def test_an_altered_file_is_refused_with_the_cause(path, changes, cause):
    rezip(path, **changes)
    with pytest.raises(InputError, match=rf"m\.featlift: .*{cause}"):
        featlift.load(path)


def test_a_cut_or_flipped_file_is_refused_or_unchanged(model, path):
    content, rng = path.read_bytes(), np.random.default_rng(0)
    for length in (0, 1, 30, len(content) // 2, len(content) - 1):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match=r"not a featlift model|cut short"):
            featlift.load(path)
    for place in rng.integers(len(content), size=150):
        path.write_bytes(content[:place] + bytes([content[place] ^ 1 << place % 8]) + content[place + 1 :])
        try:
            loaded = featlift.load(path)
        except InputError:
            continue
        np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_no_pickle_is_run_even_under_a_right_checksum(path, tmp_path, monkeypatch):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    document, arrays, _ = archive.read_archive(path)
    trap = io.BytesIO()
    np.save(trap, np.array([Trap()]), allow_pickle=True)
    monkeypatch.setattr(archive, "_to_npy", lambda _: trap.getvalue())
    archive.write_archive(path, document, arrays)
    (tmp_path / "pickled").write_bytes(pickle.dumps(Trap()))
    for file in (path, tmp_path / "pickled"):
        with pytest.raises(InputError, match=r"other than numbers|not a featlift model"):
            featlift.load(file)
    assert not (tmp_path / "sprung").exists()
