import numpy as np
import pytest

from featlift.linear.forward import Moves, select_features
from featlift.losses.targets import Targets


def ridge(features, values, row_weights, penalty):
    """Weights and loss of each output's own weighted ridge."""
    weights, loss = [], 0.0
    for value, w in zip(values.T, np.broadcast_to(row_weights, values.shape).T, strict=True):
        gram = features.T @ (features * w[:, None]) + penalty * np.eye(features.shape[1])
        weights.append(np.linalg.solve(gram, features.T @ (w * value)))
        loss += (w @ (value - features @ weights[-1]) ** 2 + penalty * weights[-1] @ weights[-1]) / 2
    return np.array(weights), loss


@pytest.mark.parametrize("weightings", [1, 3])
def test_moves_equal_refitting(weightings):
    rng = np.random.default_rng(0)
    chosen, others, values = rng.normal(size=(30, 4)), rng.normal(size=(30, 5)), rng.normal(size=(30, 3))
    w = rng.uniform(0.2, 2, (30, weightings))
    weights, loss = ridge(chosen, values, w, 0.7)
    moves = Moves(
        np.einsum("nb,ni,nj->bij", w, chosen, chosen) + 0.7 * np.eye(4),
        np.einsum("nb,ni,nj->bij", w, chosen, others),
        w.T @ others**2 + 0.7,
        (w * (values - chosen @ weights.T)).T @ others,
        weights,
    )

    def gain(*parts):
        return loss - ridge(np.column_stack(parts), values, w, 0.7)[1]

    rests = [np.delete(chosen, place, axis=1) for place in range(4)]
    np.testing.assert_allclose(moves.adding(), [gain(chosen, other) for other in others.T])
    np.testing.assert_allclose(moves.dropping(), [-gain(rest) for rest in rests])
    np.testing.assert_allclose(moves.swapping(), [[gain(rest, o) for o in others.T] for rest in rests])
    swapped = ridge(np.column_stack([rests[1], others[:, 2]]), values, w, 0.7)[0]
    np.testing.assert_allclose(moves.weights_after(1, 2), swapped)


def numbers(values, weights=None):
    return Targets(values[:, None], np.ones(len(values)) if weights is None else weights)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_swap_removes_the_decoy_that_the_forward_pass_took(dtype):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(200, 20))
    target = features[:, 3] + features[:, 8]
    features[:, 0] = target + 0.7 * rng.normal(size=200)
    features = (features * 10.0 ** rng.integers(-5, 5, 20)).astype(dtype)
    assert 0 in select_features(features, numbers(target), 2, swaps=0)
    assert sorted(select_features(features, numbers(target), 2)) == [3, 8]


def test_constant_features_are_never_chosen():
    target = np.random.default_rng(0).normal(size=50)
    features = np.column_stack([np.full(50, 0.1), target, np.zeros(50)])
    assert select_features(features, numbers(target), 3).tolist() == [1]
    assert select_features(features, numbers(np.ones(50)), 3).tolist() == []


def test_weights_equal_repeated_rows():
    rng = np.random.default_rng(1)
    features, target, repeats = rng.normal(size=(40, 30)), rng.normal(size=40), rng.integers(0, 4, 40)
    weighted = select_features(features, numbers(target, repeats.astype(float)), 5)
    repeated = select_features(features.repeat(repeats, axis=0), numbers(target.repeat(repeats)), 5)
    assert weighted.tolist() == repeated.tolist()
