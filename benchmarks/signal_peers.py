"""aeon's and pyRiemann's classifiers, for `benchmarks.signals`, which runs this in their own environment.

Each line of standard input names a peer and an .npz of signals. A line of JSON answers it.
"""

from __future__ import annotations

import json
import os
import sys
import warnings
from typing import Any

import numpy as np

from benchmarks.harness import timed


def make_peer(name: str, seed: int) -> Any:
    options = {"random_state": seed, "n_jobs": int(os.environ.get("OMP_NUM_THREADS", os.cpu_count()))}
    if name == "xDAWN":
        from pyriemann.estimation import XdawnCovariances
        from pyriemann.tangentspace import TangentSpace
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline

        return make_pipeline(XdawnCovariances(2, estimator="oas"), TangentSpace(), LogisticRegression())
    from aeon.classification.convolution_based import MiniRocketClassifier, MultiRocketHydraClassifier
    from aeon.classification.interval_based import QUANTClassifier
    from sklearn.ensemble import ExtraTreesClassifier

    if name == "QUANT":  # Its default forest, but on all cores.
        forest = ExtraTreesClassifier(200, max_features=0.1, criterion="entropy", **options)
        return QUANTClassifier(estimator=forest, random_state=seed)
    return {"MiniRocket": MiniRocketClassifier, "MultiRocket-Hydra": MultiRocketHydraClassifier}[name](
        **options
    )


def measure(model: Any, data: Any, repeats: int, **fit_options: Any) -> dict[str, Any]:
    """`data` holds `X`, `y` and `X_test`. The same function times featlift."""
    X, y, X_test = data["X"], data["y"], data["X_test"]
    fit_s, _ = timed(lambda: model.fit(X, y, **fit_options), repeats)
    predict_s, predicted = timed(lambda: model.predict(X_test), repeats)
    return {"fit_s": fit_s, "predict_s": predict_s, "predicted": predicted.tolist()}


def scores_of(model: Any, X: np.ndarray) -> np.ndarray:
    """aeon's ridge classifiers give only 0 or 1 as probabilities, so AUC needs their inner scores."""
    return getattr(model, "pipeline_", model).decision_function(X)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        request = json.loads(line)
        peer, signals = make_peer(request["name"], request["seed"]), dict(np.load(request["path"]))
        answer = measure(peer, signals, request["repeats"])
        if request["wants_scores"]:
            answer["scores"] = scores_of(peer, signals["X_test"]).tolist()
        print(json.dumps(answer), flush=True)
