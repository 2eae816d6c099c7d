"""The fast fit against the paper's optimisation problem, written out one coefficient at a time."""

import numpy as np
import pytest

from featlift import DiscriminativeLifting
from featlift.datasets import make_waveform
from featlift.signals.inputs import as_signals
from featlift.signals.lifting.encoder import GridEncoder
from featlift.signals.lifting.plan import plans_for
from featlift.signals.lifting.training import BinarySubproblem, fit_stage, fit_stage_with_scores


def split_and_update(signals):
    odd, even = signals[:, ::2], signals[:, 1::2]
    return even, np.hstack([(odd[:, : even.shape[1]] + even) / 2, odd[:, even.shape[1] :]])


def paper_design(even, coarse, k, window):
    """Section 3.3.3, which counts from 1."""
    k, half, size = k + 1, window // 2, coarse.shape[1]
    first = 1 if k < half else k - half + 1 if k < size - half else size - window + 1
    return np.column_stack([even[:, k - 1], -coarse[:, max(first - 1, 0) :][:, :window]])


def paper_solution(design, signs, nu, variant, polynomials, weights):
    """Problems (2) to (6) in (w, gamma, xi), from their KKT system."""
    rows, taps = design.shape
    constraints = [np.hstack([signs[:, None] * design, -signs[:, None], np.eye(rows)])]
    values = [np.ones(rows)]
    if variant == "unregularized":
        constraints.append(np.eye(1, taps + 1 + rows))
        values.append(np.ones(1))
    constraints.append(np.pad(polynomials, ((0, 0), (0, 1 + rows))))
    values.append(np.zeros(len(polynomials)))
    matrix, costs = np.vstack(constraints), np.concatenate([np.ones(taps + 1), nu * weights])
    system = np.block([[np.diag(costs), matrix.T], [matrix, np.zeros((len(matrix),) * 2)]])
    solution = np.linalg.solve(system, np.concatenate([np.zeros(len(costs)), *values]))
    return solution[:taps], solution[taps]


def paper_transform(X, signs, weights, window, nu, variant, degree):
    """The coefficients, and the details' errors from a refit without each signal in turn."""
    mean = np.average(X.mean(axis=1), weights=weights)
    signals = X / np.sqrt(np.average(((X - mean) ** 2).mean(axis=1), weights=weights))
    monomials = np.linspace(-1, 1, X.shape[1]) ** np.arange(0 if degree is None else degree + 1)[:, None]
    details, errors = [], []
    for windows, nus in zip(window, nu, strict=True):
        (even, signals), (even_monomials, monomials) = split_and_update(signals), split_and_update(monomials)
        for k, (width, cost, _) in enumerate(np.broadcast(windows, nus, even[0])):
            design, rules = (
                paper_design(even, signals, k, width),
                paper_design(even_monomials, monomials, k, width),
            )
            details.append(design @ paper_solution(design, signs, cost, variant, rules, weights)[0])
            wrong = []
            for row, rest in enumerate(~np.eye(len(X), dtype=bool)):
                w, gamma = paper_solution(design[rest], signs[rest], cost, variant, rules, weights[rest])
                wrong.append(signs[row] * (design[row] @ w - gamma) <= 0)
            errors.append(np.average(wrong, weights=weights))
    return np.column_stack([signals, *details]), errors


@pytest.mark.parametrize(
    ("length", "window", "nu", "variant", "degree"),
    [
        (32, [4] * 3, [1.0] * 3, "regularized", None),
        (32, [4] * 3, [1.0] * 3, "unregularized", None),
        (27, [4] * 2, [0.3, 5.0], "unregularized", 2),
        (27, [4] * 2, [1.0] * 2, "regularized", 1),
        (11, [np.array([2, 4, 4, 2, 4]), 4, 2], [np.linspace(0.1, 9, 5), 1, 2], "regularized", None),
    ],
)
def test_coefficients_and_errors_solve_the_papers_problem(length, window, nu, variant, degree):
    X, y = make_waveform(21, 1)
    X, y = X[y < 2, :length], y[y < 2]
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    lifting = DiscriminativeLifting(window, len(window), nu, variant, degree).fit(X, y, weights)
    coefficients, errors = paper_transform(X, 2.0 * y - 1, weights, window, nu, variant, degree)
    assert lifting.transform(X) == pytest.approx(coefficients, abs=1e-8)
    assert lifting.coefficients_.query("kind == 'detail'")["error"].tolist() == pytest.approx(errors)


@pytest.mark.parametrize("shape", [(1300, 2, 21), (20, 30, 301)])
def test_compiled_passes_match_explicit_designs_across_tiles_and_tasks(shape):
    rng = np.random.default_rng(0)
    encoder, signals = GridEncoder.fitted(as_signals(rng.normal(3, 2, shape)), None)
    subproblem = BinarySubproblem.between(
        np.array([-1, 0, 1]), np.arange(shape[0]) % 3, rng.random(shape[0]), True
    )
    (plan,) = plans_for(encoder, DiscriminativeLifting())
    fast, (plain, _) = fit_stage(signals, subproblem, plan), fit_stage_with_scores(signals, subproblem, plan)
    for field in ("taps", "bias", "errors"):
        assert np.allclose(getattr(fast, field), getattr(plain, field), rtol=0, atol=1e-9)


def test_quadratic_features_solve_the_kernel_problem():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((40, 8)), np.arange(40) % 2
    lifting = DiscriminativeLifting(levels=1, nu=2.0, kernel="quadratic").fit(X, y)
    stage, (even, coarse) = lifting.model_.liftings[0].along, split_and_update(X)
    window = np.column_stack([even[:, 2], coarse])
    whitened = (window - stage.kernel.centre[0, 6]) @ stage.kernel.axes[0, 6].T
    assert np.cov(whitened.T, bias=True) == pytest.approx(np.eye(5), abs=0.02)
    gram = window @ window.T / X.var() + (whitened @ whitened.T / 5) ** 2
    dual = np.linalg.solve(gram + 1 + np.eye(40) / 2, 2.0 * y - 1)
    assert lifting.transform(X)[:, 6] == pytest.approx(gram @ dual)


def test_gaussian_features_approximate_the_kernel():
    X = np.random.default_rng(0).standard_normal((60, 8))
    lifting = DiscriminativeLifting(levels=1, kernel="gaussian").fit(X, np.arange(60) % 2)
    kernel, (even, coarse) = lifting.model_.liftings[0].along.kernel[0, 6], split_and_update(X)
    window = np.column_stack([even[:, 2], coarse])
    features, whitened = kernel.features(window.T), (window - kernel.centre) @ kernel.axes.T
    exact = np.exp(-((whitened[:, None] - whitened) ** 2).sum(axis=2) / 10)
    assert np.abs(features.T @ features - exact).mean() < 0.12
