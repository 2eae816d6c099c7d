"""Accurate, readable models for tables and signals."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from featlift.errors import InputError as InputError
    from featlift.errors import InputWarning as InputWarning
    from featlift.evaluation.result import Evaluation as Evaluation
    from featlift.evaluation.run import evaluate as evaluate
    from featlift.model.explanation import Explanation as Explanation
    from featlift.pages.report.write import report as report
    from featlift.persistence.model_file import load as load
    from featlift.persistence.model_file import save as save
    from featlift.signals.estimators.classifier import SignalClassifier as SignalClassifier
    from featlift.signals.estimators.regressor import SignalRegressor as SignalRegressor
    from featlift.signals.lifting.estimator import DiscriminativeLifting as DiscriminativeLifting
    from featlift.signals.recordings.cut import cut_windows as cut_windows
    from featlift.signals.voting.estimator import LocalVotingClassifier as LocalVotingClassifier
    from featlift.study.evoked_study import EvokedStudy as EvokedStudy
    from featlift.study.run import study_evoked as study_evoked
    from featlift.tables.estimators.classifier import SupportFeatureClassifier as SupportFeatureClassifier
    from featlift.tables.estimators.regressor import SupportFeatureRegressor as SupportFeatureRegressor
    from featlift.tables.estimators.survival import SupportFeatureSurvival as SupportFeatureSurvival
    from featlift.tables.export import to_sql as to_sql
    from featlift.tables.proximal import ProximalSVC as ProximalSVC
    from featlift.tables.support.estimator import SupportFeatures as SupportFeatures

# Names resolve on first use, so that `import featlift` loads no heavy library.
_HOMES = {
    "SupportFeatureClassifier": "tables.estimators.classifier",
    "SupportFeatureRegressor": "tables.estimators.regressor",
    "SupportFeatureSurvival": "tables.estimators.survival",
    "DiscriminativeLifting": "signals.lifting.estimator",
    "LocalVotingClassifier": "signals.voting.estimator",
    "EvokedStudy": "study.evoked_study",
    "study_evoked": "study.run",
    "SignalClassifier": "signals.estimators.classifier",
    "SignalRegressor": "signals.estimators.regressor",
    "cut_windows": "signals.recordings.cut",
    "ProximalSVC": "tables.proximal",
    "SupportFeatures": "tables.support.estimator",
    "InputError": "errors",
    "InputWarning": "errors",
    "load": "persistence.model_file",
    "save": "persistence.model_file",
    "evaluate": "evaluation.run",
    "Evaluation": "evaluation.result",
    "report": "pages.report.write",
    "to_sql": "tables.export",
    "Explanation": "model.explanation",
}
_SUBMODULES = ("datasets",)

__all__ = [*_HOMES, *_SUBMODULES]


def __getattr__(name: str) -> object:
    if name in _SUBMODULES:
        return import_module(f"featlift.{name}")
    if name in _HOMES:
        return getattr(import_module(f"featlift.{_HOMES[name]}"), name)
    if name == "__version__":
        return import_module("importlib.metadata").version("featlift")
    raise AttributeError(f"module 'featlift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
