import numpy as np
import pytest
from matplotlib import pyplot

from featlift import DiscriminativeLifting, InputError
from featlift.datasets import make_waveform

X, y = make_waveform(60)


@pytest.fixture
def lifting():
    pyplot.switch_backend("agg")
    yield DiscriminativeLifting().fit(X, y)
    pyplot.close("all")


def test_examples_and_levels_show_the_contests_classes_and_errors(lifting):
    right = lifting.plot("examples", X, y, contest=1).axes[1]
    assert right.get_title() == "class 2" and right.lines[-1].get_ydata() == pytest.approx(
        X[y == 2].mean(axis=0)
    )
    errors = lifting.coefficients_.query("contest == '2 against 0' and kind == 'detail' and level == 3")[
        "error"
    ]
    for figure in (lifting.plot(contest=1), lifting.plot("levels", X, y, contest=1)):
        assert figure.axes[-1].lines[0].get_ydata() == pytest.approx(errors)


def test_bases_and_supports_are_those_of_the_transform(lifting):
    best = lifting.coefficients_[:32].query("level == 2")["error"].idxmin()
    synthesis, analysis = (ax.lines[0].get_ydata() for ax in lifting.plot("bases").axes[2:4])
    assert analysis == pytest.approx(lifting.analysis_basis_[best])
    assert synthesis == pytest.approx(lifting.synthesis_basis_[best])
    shown = lifting.plot("supports").axes[0].collections[0].get_array()
    assert np.array_equal(shown, lifting.analysis_basis_[:32] != 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "examples"}, "Give X"),
        ({"X": X}, "Give y"),
        ({"contest": 3}, "0 to 2"),
        ({"channel": "Cz"}, "no channel"),
    ],
)
def test_what_cannot_be_drawn_is_named(lifting, arguments, message):
    with pytest.raises(InputError, match=message):
        lifting.plot(**arguments)
