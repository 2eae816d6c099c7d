import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import featlift
from featlift.cli import training
from featlift.io.formats import source


def test_fit_says_what_it_understood_and_gives_the_model_that_python_gives(run, saved, visits):
    fitted = run("fit", saved.data, "--target", "state", "-o", "m")
    for fact in ("150 rows and 4 columns", "dates (1): 'seen'", "2 classes", "identifying rows: 'id'"):
        assert fact in fitted.err
    assert fitted.out.strip() == saved.estimator.summary()
    np.testing.assert_array_equal(
        featlift.load("m").predict_proba(visits), saved.estimator.predict_proba(visits)
    )


def test_predict_matches_columns_by_name_and_keeps_the_order_across_blocks(run, saved, visits, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 500)
    visits.iloc[:, ::-1].assign(extra="?").to_csv("new.csv", index=False)
    frame = run("predict", saved.model, "new.csv", "--keep", "id").frame()
    assert list(frame) == ["prediction", "probability_ill", "probability_well", "id"]
    assert (list(frame.id), list(frame.prediction)) == (
        list(visits.id),
        list(saved.estimator.predict(visits)),
    )
    np.testing.assert_allclose(frame.iloc[:, 1:3], saved.estimator.predict_proba(visits), rtol=1e-6)


def test_a_later_file_is_read_as_the_training_file_was(run, visits):
    table = visits.assign(region=visits.region.map({"north": "01", "south": "1", "east": "x"}))
    style = {"sep": ";", "decimal": ",", "date_format": "%d/%m/%Y", "index": False}
    table.to_csv("all.csv", **style)
    row = np.flatnonzero((table.seen.dt.day < 12) & (table.region == "01"))[0]  # By itself it is ambiguous.
    table[row : row + 1].to_csv("one.csv", **style)
    run("fit", "all.csv", "--target", "state", "--categorical", "region", "-o", "m")
    alone, among_all = run("predict", "m", "one.csv").frame(), run("predict", "m", "all.csv").frame()
    assert alone.probability_ill[0] == pytest.approx(among_all.probability_ill[row], rel=1e-6)


def test_the_threshold_is_for_the_positive_class(run, saved):
    run(
        "fit",
        saved.data,
        "--target",
        "state",
        "--positive",
        "ill",
        "--max-terms",
        3,
        "--memory",
        "2GB",
        "-o",
        "m",
    )
    assert len(featlift.load("m").describe()) <= 3
    frame = run("predict", "m", saved.data, "--threshold", 0.02).frame()
    assert list(frame.prediction == "ill") == list(frame.probability_ill >= 0.02)
    assert set(
        run("predict", "m", saved.data, "--threshold", 0, "--positive", "well").frame().prediction
    ) == {"well"}


def test_labels_stay_text_in_the_csv_and_in_the_terminal(run, visits):
    visits.replace({"ill": "=1+1", "well": "-1"}).rename(columns={"glucose": "g\x1b[2J"}).to_csv(
        "a.csv", index=False
    )
    fitted = run("fit", "a.csv", "--target", "state", "-o", "m")
    shown = fitted.out + fitted.err + run("explain", "m", "a.csv", "--row", 0).out
    assert "\x1b" not in shown
    assert r"g\x1b[2J" in shown
    run("predict", "m", "a.csv", "-o", "out.csv")
    assert set(pd.read_csv("out.csv").prediction) == {"'=1+1", "-1"}


def test_a_numeric_target_is_regressed(run, saved, visits):
    visits.assign(dose=visits.glucose * 2).drop(columns="state").to_csv("a.csv", index=False)
    assert "Task: regression" in run("fit", "a.csv", "--target", "dose", "-o", "m").err
    frame = run("predict", "m", "a.csv").frame()
    assert list(frame) == ["prediction"]
    assert np.abs(frame.prediction - visits.glucose * 2).mean() < 3
    assert json.loads(run("evaluate", "a.csv", "--target", "dose", "--json").out)["r2"] > 0.95


def test_evaluate_sets_the_model_beside_the_baselines(run, saved, visits):
    found = json.loads(run("evaluate", saved.data, "--target", "state", "--groups", "seen", "--json").out)
    majority = found["baselines"]["majority class"]
    assert majority["accuracy"] == pytest.approx(visits.state.value_counts(normalize=True).max())
    assert found["intervals"]["accuracy"][0] < found["accuracy"] > 0.9
    assert found["log_loss"] < found["baselines"]["linear"]["log_loss"] < majority["log_loss"]
    assert "groups left out" in found["method"]


def test_explain_shows_the_model_the_file_and_a_row(run, saved, visits):
    assert run("explain", saved.model).out.strip() == saved.estimator.summary()
    leading = run("explain", saved.model, saved.data).out.splitlines()[1:3]
    assert {line.split()[-1] for line in leading} == {"glucose", "region"}
    heading, *lines, total = run("explain", saved.model, saved.data, "--row", 17).out.splitlines()
    assert heading.startswith(f"Row 17: {visits.state[17]}")
    assert any(line.endswith("noise = missing") for line in lines)
    score = saved.estimator.decision_function(visits[17:18])[0]
    assert [sum(float(line.split()[0]) for line in lines), float(total.split()[0])] == pytest.approx(
        [score] * 2, abs=0.01
    )


def test_signals_from_a_table_a_ucr_file_and_an_archive(run):
    X, y = featlift.datasets.make_cylinder_bell_funnel(60, 0)
    table = pd.DataFrame(X).add_prefix("t").assign(shape=y)
    table.to_csv("a.csv", index=False)
    table[["shape", *table.columns[:-1]]].to_csv("a.tsv", sep="\t", header=False, index=False)
    np.savez("a.npz", X=X, y=y, run=np.arange(60) % 4)
    run("fit", "a.csv", "--signals", "--target", "shape", "-o", "named")
    run("fit", "a.tsv", "-o", "unnamed")
    expected = featlift.load("unnamed").predict_proba(X)
    for model, data in [("named", "a.csv"), ("named", "a.npz"), ("named", "a.tsv"), ("unnamed", "a.tsv")]:
        np.testing.assert_allclose(run("predict", model, data).frame().iloc[:, 1:], expected, atol=1e-4)
    assert "samples" in run("explain", "unnamed", "a.npz", "--row", 3).out
    assert json.loads(run("evaluate", "a.npz", "--groups", "run", "--json").out)["accuracy"] > 0.9


def test_a_file_sorted_by_class_and_larger_than_memory_is_fitted_in_blocks(run, monkeypatch):
    monkeypatch.setattr(training, "IN_MEMORY_BYTES", 40_000)
    monkeypatch.setattr(source, "BLOCK_BYTES", 8000)
    x = np.sort(np.random.default_rng(0).normal(size=3000))
    pd.DataFrame({"x": x, "y": x > 0}).to_csv("a.csv", index=False)
    assert "read in blocks" in run("fit", "a.csv", "--target", "y", "-o", "m").err
    assert (run("predict", "m", "a.csv").frame().prediction == (x > 0)).mean() > 0.98


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fit DATA -o out", "--target"),
        ("fit DATA --target stat -o out", "Did you mean 'state'"),
        ("fit DATA --target state --positive sick -o out", "not among the classes"),
        ("fit DATA --target state --memory lots -o out", "memory"),
        ("fit DATA --target state --separator ;; -o out", "one mark"),
        ("fit DATA --target state -o nowhere/out", "folder does not exist"),
        ("fit DATA --target state -o new --report new", "would replace"),
        ("fit out --target state -o out", "would replace"),
        ("fit one_class.csv --target state -o out", "only one class"),
        ("predict DATA DATA -o out", "not a featlift model"),
        ("predict MODEL lacking.csv -o out", "lacks 'glucose'"),
        ("predict MODEL stray.csv -o out", "'glucose', line 151: 'high' is not a number"),
        ("predict MODEL DATA --keep ID2 -o out", "no column 'ID2'"),
        ("predict MODEL DATA --threshold 50 -o out", "from 0 to 1"),
        ("explain MODEL DATA --row 150", "from 0 to 149"),
        ("explain MODEL --row 1", "needs the DATA"),
    ],
)
def test_bad_input_gets_a_message_and_leaves_the_output_alone(
    run, saved, visits, monkeypatch, command, cause
):
    monkeypatch.setattr(source, "BLOCK_BYTES", 2000)
    visits.assign(state="ill").to_csv("one_class.csv", index=False)
    visits.drop(columns="glucose").to_csv("lacking.csv", index=False)
    visits.assign(glucose=[*visits.glucose[:-1], "high"]).to_csv("stray.csv", index=False)
    Path("out").write_text("old")
    result = run(
        *({"DATA": saved.data, "MODEL": saved.model}.get(word, word) for word in command.split()), status=2
    )
    assert cause in result.err.splitlines()[-1]
    assert (result.out, Path("out").read_text(), len(list(Path().iterdir()))) == ("", "old", 4)


def test_the_demo_beats_its_baselines_and_its_files_work(run):
    lines = run("demo", "-o", "try").out.splitlines()
    accuracies = [float(line.split()[1]) for line in lines if line.startswith("accuracy")]
    assert len(accuracies) == 2
    assert min(accuracies) > 0.9
    assert len(run("predict", "try/tumours.featlift", "try/tumours.csv").frame()) == 569
    assert "malignant" in Path("try/tumours.html").read_text(encoding="utf-8")
