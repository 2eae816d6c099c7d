"""Save and load fitted estimators: their class, their parameters and their `model_`."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import featlift
from featlift.atomic import PathLike
from featlift.errors import InputError, require
from featlift.model.model import Model
from featlift.persistence.archive import read_archive, write_archive
from featlift.persistence.kinds import ESTIMATORS
from featlift.persistence.migrations import migrated
from featlift.persistence.values import build, map_records, pack, unpack

if TYPE_CHECKING:
    from featlift.io.tables.reading import Reading


@dataclass(frozen=True)
class SavedModel:
    """A model file's content. `model` predicts by itself, with no import of scikit-learn.

    `reading` says how the training file was read, if the model was fitted from the command line.
    """

    estimator_name: str
    parameters: dict[str, Any]
    model: Any
    reading: Reading | None

    def estimator(self) -> Any:
        try:
            estimator = getattr(featlift, self.estimator_name)(**self.parameters)
        except TypeError as error:
            raise InputError(f"The model has a setting unknown here: {error}. Upgrade featlift.") from None
        estimator.model_ = self.model
        return estimator


def save(model: Any, path: PathLike) -> None:
    """Write a fitted estimator to a file, whole or not at all.

    The file is a zip of JSON and arrays, which later versions of featlift can open.

    Parameters
    ----------
    model : estimator
        One of featlift's own, fitted. Pickle a pipeline or a subclass.
    path : str or path
        The file to write, by custom with the suffix ``.featlift``.

    Warns
    -----
    UserWarning
        If the model holds rows of its training data, as it does with ``rows_per_center=1``.

    Examples
    --------
    >>> import featlift
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> featlift.save(featlift.ProximalSVC().fit(X, y), "iris.featlift")
    """
    write_model(model, path)


def load(path: PathLike) -> Any:
    """Read the estimator that `save` or ``featlift fit`` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path
        A model file of this version of featlift, or of an earlier one.

    Returns
    -------
    estimator
        The fitted estimator, with its parameters.

    Raises
    ------
    InputError
        If the file is missing, damaged, or from a later version.

    Examples
    --------
    >>> import featlift
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> featlift.save(featlift.ProximalSVC().fit(X, y), "iris.featlift")
    >>> featlift.load("iris.featlift").predict(X[:2]).tolist()
    [0, 0]
    """
    return read_model(path).estimator()


def write_model(estimator: Any, path: PathLike, reading: Reading | None = None) -> None:
    name = type(estimator).__name__
    require(
        name in ESTIMATORS and type(estimator) is getattr(featlift, name),
        f"Only featlift's own estimators can be saved, not a {name}. Pickle pipelines and subclasses.",
    )
    require(hasattr(estimator, "model_"), f"This {name} is not fitted yet. Call fit before saving it.")
    arrays: list[np.ndarray] = []
    document = {"estimator": name, "parameters": _packed_parameters(estimator, arrays)}
    try:
        document |= {"model": pack(estimator.model_, arrays), "reading": pack(reading, arrays)}
    except InputError as error:
        raise InputError(f"Cannot save {path}: {str(error).rstrip('.')}.") from None
    if getattr(estimator.model_, "holds_training_rows", False):
        warnings.warn(
            f"{path} holds rows of the training data. Share it only as you would them.", stacklevel=3
        )
    write_archive(path, document, arrays)


def _packed_parameters(estimator: Any, arrays: list[np.ndarray]) -> dict[str, Any]:
    """A setting such as a random generator only matters to the next fit, so it must not cost the model."""
    packed = {}
    for name, value in estimator.get_params(deep=False).items():
        try:
            packed[name] = pack(value, arrays)
        except InputError:
            warnings.warn(f"{name} cannot be saved; the loaded model has its default.", stacklevel=4)
    return packed


def read_model(path: PathLike) -> SavedModel:
    try:
        return _checked(*read_archive(path))
    except InputError as error:
        raise InputError(f"Cannot load {path}: {str(error).rstrip('.')}.") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot load {path}: {error.strerror}.") from None
    except ImportError:
        raise
    except Exception as error:  # Zip, JSON, NumPy and each record fail in their own ways.
        raise InputError(
            f"Cannot load {path}: it is damaged or was altered. Copy or fit it again."
        ) from error


def read_predictor(path: PathLike) -> SavedModel:
    """A saved model that gives answers, unlike a transformer."""
    saved = read_model(path)
    require(
        isinstance(saved.model, Model),
        f"{path} holds a {saved.estimator_name}, which commands cannot run. Use featlift.load in Python.",
    )
    return saved


def _checked(document: Any, arrays: list[np.ndarray], version: int) -> SavedModel:
    name = document["estimator"]
    require(name in ESTIMATORS, f"it holds a {name!r:.60}, which this version of featlift does not know")
    parameters = {key: unpack(value, arrays) for key, value in document["parameters"].items()}
    parts = unpack([document["model"], document["reading"]], arrays)
    saved = SavedModel(name, parameters, *map_records(migrated(parts, version), build))
    saved.model.check()
    if saved.reading is not None:
        saved.reading.check()
    return saved
