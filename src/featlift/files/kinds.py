"""All that a model file may name. A file can only pick from these tables, never import by itself.

The names are part of the format: a class may move or be renamed, but its name here must stay.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

ESTIMATORS = {
    "DiscriminativeLifting",
    "LocalVotingClassifier",
    "ProximalSVC",
    "SignalClassifier",
    "SupportFeatureClassifier",
    "SupportFeatureRegressor",
    "SupportFeatures",
}

RECORDS = {
    "model": "model.model:Model",
    "reading": "files.reading:Reading",
    "column": "tables.columns:Column",
    "table_encoder": "tables.encoding:TableEncoder",
    "box_block": "tables.boxes.block:BoxBlock",
    "trees": "tables.boxes.trees:Trees",
    "kernel_block": "tables.kernels.block:KernelBlock",
    "window_block": "tables.windows.block:WindowBlock",
    "lookup_block": "tables.windows.lookups:LookupBlock",
    "space": "tables.space:Space",
    "cluster_block": "tables.directions.blocks:ClusterBlock",
    "knots": "tables.directions.knots:Knots",
    "projection_block": "tables.directions.blocks:ProjectionBlock",
    "projections": "tables.directions.projections:Projections",
    "rule_block": "tables.small.block:RuleBlock",
    "rule_condition": "tables.small.conditions:Condition",
    "support_clusters": "tables.support.features:ClusterFeatures",
    "support_columns": "tables.support.features:ColumnFeatures",
    "support_kernels": "tables.support.features:KernelFeatures",
    "support_model": "tables.support.features:SupportModel",
    "support_projections": "tables.support.features:ProjectionFeatures",
    "lifting": "signals.lifting.transform:Lifting",
    "lifting_encoder": "signals.lifting.encoder:GridEncoder",
    "lifting_grid": "signals.lifting.pyramid:Grid",
    "lifting_kernel": "signals.lifting.kernels:Kernel",
    "lifting_model": "signals.lifting.transform:LiftingModel",
    "lifting_stage": "signals.lifting.stage:Stage",
    "proximal_block": "tables.proximal_block:ColumnBlock",
    "vote_block": "signals.vote_block:VoteBlock",
    "voter": "signals.vote_block:Voter",
    "signal_layout": "signals.layout:Layout",
    "signal_encoder": "signals.encoder:SignalEncoder",
    "shape_probe": "signals.small.probe:Probe",
    "probe_block": "signals.small.block:ProbeBlock",
    "shape_banks": "signals.pooled.banks:Banks",
    "pooled_block": "signals.pooled.block:PooledBlock",
    "window_mean_block": "signals.fixed.blocks:WindowBlock",
    "local_classifier_block": "signals.fixed.blocks:LocalBlock",
    "covariance_block": "signals.fixed.covariance:CovarianceBlock",
}


def record_class(kind: str) -> Any:
    """Import the class on demand, so that a table model loads no signal code."""
    module, name = RECORDS[kind].split(":")
    return getattr(import_module(f"featlift.{module}"), name)


def record_kind(cls: type) -> str | None:
    home = f"{cls.__module__.removeprefix('featlift.')}:{cls.__qualname__}"
    return next((kind for kind, place in RECORDS.items() if place == home), None)
