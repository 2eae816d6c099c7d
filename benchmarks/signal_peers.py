"""The peers of `benchmarks.signals`, which runs this in their own environment.

Each line of standard input names a peer and an .npz of signals. A line of JSON answers it.
"""

import json
import os
import sys
import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy.signal import butter, savgol_filter, sosfiltfilt
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, scale

from benchmarks.harness import timed

ROCKETS, RIEMANNIAN = ("MiniRocket", "MultiRocket-Hydra", "QUANT"), ("xDAWN", "tangent-told", "CSP-told")
PEERS = (*ROCKETS, *RIEMANNIAN, "PLS")


def searched_pls() -> Any:
    """Up to 19 components, of the spectrum as it is, standardised, or as its first or second slope."""
    slopes = [partial(savgol_filter, window_length=11, polyorder=2, deriv=order) for order in (1, 2)]
    grid = {"prepare__func": [None, partial(scale, axis=1), *slopes], "pls__n_components": range(1, 20)}
    pipeline = Pipeline([("prepare", FunctionTransformer()), ("pls", PLSRegression(scale=False))])
    folds = KFold(5, shuffle=True, random_state=0)
    return GridSearchCV(pipeline, grid, cv=folds, scoring="neg_mean_squared_error")


def in_bands(X: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """A copy of the channels for each band."""
    return np.hstack([sosfiltfilt(butter(4, band, "band", output="sos", fs=1), X) for band in bands])


def riemannian_peer(name: str, bands: np.ndarray | None) -> Any:
    from pyriemann.estimation import Covariances, XdawnCovariances
    from pyriemann.spatialfilters import CSP
    from pyriemann.tangentspace import TangentSpace

    if name == "xDAWN":
        return make_pipeline(XdawnCovariances(2, estimator="oas"), TangentSpace(), LogisticRegression())
    first = FunctionTransformer(partial(in_bands, bands=bands)), Covariances("oas")
    if name == "CSP-told":
        return make_pipeline(*first, CSP(6), LinearDiscriminantAnalysis())
    return make_pipeline(*first, TangentSpace(), LogisticRegression())


def aeon_peer(name: str, seed: int) -> Any:
    from aeon.classification.convolution_based import MiniRocketClassifier, MultiRocketHydraClassifier
    from aeon.classification.interval_based import QUANTClassifier

    options = {"random_state": seed, "n_jobs": int(os.environ.get("OMP_NUM_THREADS", os.cpu_count()))}
    if name == "QUANT":  # Its default forest, but on all cores.
        forest = ExtraTreesClassifier(200, max_features=0.1, criterion="entropy", **options)
        return QUANTClassifier(estimator=forest, random_state=seed)
    return (MiniRocketClassifier if name == "MiniRocket" else MultiRocketHydraClassifier)(**options)


def make_peer(name: str, seed: int, bands: np.ndarray | None) -> Any:
    if name == "PLS":
        return searched_pls()
    return aeon_peer(name, seed) if name in ROCKETS else riemannian_peer(name, bands)


def measure(model: Any, data: Any, repeats: int, method: str, **fit_options: Any) -> dict[str, Any]:
    """`data` holds `X`, `y` and `X_test`. The same function times featlift."""
    X, y, X_test = data["X"], data["y"], data["X_test"]
    fit_s, _ = timed(lambda: model.fit(X, y, **fit_options), repeats)
    # aeon's ridge classifiers keep their scores in an inner pipeline.
    answer = getattr(model, method, None) or getattr(model.pipeline_, method)
    predict_s, answers = timed(lambda: answer(X_test), repeats)
    return {"fit_s": fit_s, "predict_s": predict_s, "answers": answers.tolist()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        request = json.loads(line)
        signals = dict(np.load(request["path"]))
        peer = make_peer(request["name"], request["seed"], signals.get("bands"))
        print(json.dumps(measure(peer, signals, request["repeats"], request["method"])), flush=True)
