"""Everything public has a valid numpydoc docstring, and its example runs."""

import doctest
import inspect
import warnings
from pathlib import Path

import pytest
from matplotlib import pyplot
from numpydoc.validate import validate

import featlift

# Matters of taste: an extended summary, "See Also", and a summary that starts below the quotes.
OPTIONAL = {"ES01", "SA01", "GL01"}


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("featlift")


def public_members(owner):
    for name in dir(owner):
        member = getattr(owner, name, None)
        is_private = name.startswith("_") or ":meta private:" in (member.__doc__ or "")
        if not is_private and is_ours(getattr(member, "fget", member)):
            yield name, member


def public_objects():
    """By dotted name. An inherited method is listed once."""
    found = {f"featlift.{name}": thing for name, thing in public_members(featlift) if name != "datasets"}
    for name, thing in public_members(featlift.datasets):
        if thing.__module__ == featlift.datasets.__name__:
            found[f"featlift.datasets.{name}"] = thing
    for path, owner in list(found.items()):
        for name, member in public_members(owner) if inspect.isclass(owner) else ():
            if member not in found.values() and not inspect.isclass(member):
                found[f"{path}.{name}"] = member
    return found


def is_member(path):
    return path.rpartition(".")[0] in PUBLIC


PUBLIC = public_objects()
EXAMPLES = {
    path: example
    for path, thing in PUBLIC.items()
    if (example := doctest.DocTestParser().get_doctest(thing.__doc__ or "", {}, path, None, 0)).examples
}


@pytest.mark.parametrize("path", PUBLIC)
def test_a_docstring_is_valid(path):
    thing, optional = PUBLIC[path], set(OPTIONAL)
    if is_member(path):
        optional.add("EX01")  # Its class has an example.
    if not callable(thing):
        optional.add("RT01")  # A property is described as the value that it is.
    if inspect.isclass(thing) and "Parameters\n" not in thing.__doc__ and not hasattr(thing, "fit"):
        optional.add("PR01")  # Users are given results, and do not construct them.
    assert not [error for error in validate(path)["errors"] if error[0] not in optional]


@pytest.mark.parametrize("path", [path for path, thing in PUBLIC.items() if hasattr(thing, "fit")])
def test_an_estimator_gives_its_attributes_and_its_source(path):
    assert {"Attributes", "References"} <= set(inspect.getdoc(PUBLIC[path]).splitlines())


@pytest.mark.parametrize("path", EXAMPLES)
def test_an_example_runs(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings():
        failed, _ = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(EXAMPLES[path])
    pyplot.close("all")
    assert not failed


def test_the_reference_lists_every_class_and_function():
    listed = (Path(__file__).parents[1] / "docs/reference/index.rst").read_text(encoding="utf-8").split()
    wanted = {path.removeprefix("featlift.") for path in PUBLIC if not is_member(path)}
    assert wanted <= set(listed)
