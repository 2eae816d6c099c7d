"""All that a model file may name. A file can only pick from these tables, never import by itself.

The names are part of the format: a class may move or be renamed, but its name here must stay.
"""

from importlib import import_module
from typing import Any

from featlift.losses import LOSSES

ESTIMATORS = {
    "DiscriminativeLifting",
    "LocalVotingClassifier",
    "ProximalSVC",
    "SignalClassifier",
    "SignalRegressor",
    "SupportFeatureClassifier",
    "SupportFeatureRegressor",
    "SupportFeatureSurvival",
    "SupportFeatures",
}

RECORDS = {
    "model": "model.model:Model",
    "intervals": "model.intervals:Intervals",
    "reading": "io.tables.reading:Reading",
    "column": "tables.schema.columns:Column",
    "table_encoder": "tables.schema.encoder:TableEncoder",
    "box_block": "tables.families.trees.block:BoxBlock",
    "trees": "tables.families.trees.trees:Trees",
    "kernel_block": "tables.families.kernels.block:KernelBlock",
    "window_block": "tables.families.additive.block:AdditiveBlock",
    "lookup_block": "tables.families.additive.lookup_block:LookupBlock",
    "space": "tables.families.space:Space",
    "cluster_block": "tables.families.projections.blocks:ClusterBlock",
    "knots": "tables.families.projections.knots:Knots",
    "projection_block": "tables.families.projections.blocks:ProjectionBlock",
    "projections": "tables.families.projections.projections:Projections",
    "curve_block": "tables.curves.block:CurveBlock",
    "curve_axis": "tables.curves.axis:Axis",
    "rule_block": "tables.rules.block:RuleBlock",
    "rule_condition": "tables.rules.conditions:Condition",
    "support_clusters": "tables.support.features:ClusterFeatures",
    "support_columns": "tables.support.features:ColumnFeatures",
    "support_kernels": "tables.support.features:KernelFeatures",
    "support_model": "tables.support.features:SupportModel",
    "support_projections": "tables.support.features:ProjectionFeatures",
    "lifting": "signals.lifting.transform:Lifting",
    "lifting_encoder": "signals.lifting.encoder:GridEncoder",
    "lifting_grid": "signals.lifting.pyramid:DyadicGrid",
    "lifting_kernel": "signals.lifting.kernels:Kernel",
    "lifting_model": "signals.lifting.transform:LiftingModel",
    "lifting_stage": "signals.lifting.stage:Stage",
    "vote_block": "signals.voting.block:VoteBlock",
    "voter": "signals.voting.block:Voter",
    "signal_layout": "signals.layout:Layout",
    "signal_ranges": "signals.ranges:Ranges",
    "cutting": "signals.cutting:Cutting",
    "sensor": "signals.sensors:Sensor",
    "signal_encoder": "signals.encoder:SignalEncoder",
    "shape_probe": "signals.rules.probe:Probe",
    "probe_block": "signals.rules.block:ProbeBlock",
    "shape_banks": "signals.families.convolutions.banks:Banks",
    "pooled_block": "signals.families.convolutions.block:PooledBlock",
    "window_mean_block": "signals.families.means.block:MeanBlock",
    "local_classifier_block": "signals.families.local.block:LocalBlock",
    "slope_block": "signals.families.slopes.block:SlopeBlock",
    "band": "signals.families.rhythms.bands:Band",
    "band_block": "signals.families.rhythms.block:BandBlock",
    "interval_quantiles": "signals.families.quantiles.levels:Quantiles",
    "quantile_block": "signals.families.quantiles.block:QuantileBlock",
    "power_block": "signals.rules.powers:PowerBlock",
    "signal_findings": "signals.findings.record:Findings",
    "found_place": "signals.findings.record:Place",
    "found_rhythm": "signals.findings.record:Rhythm",
}
RECORDS |= {
    f"{name}_loss": f"{loss.__module__.removeprefix('featlift.')}:{loss.__name__}"
    for name, loss in LOSSES.items()
}

# Every other number in a record must be finite. NaN marks a gap, and infinity an open end.
MAY_HOLD_NAN = {("table_encoder", "background")}
MAY_HOLD_INFINITY = {
    ("box_block", "edges"),
    ("signal_ranges", "plausible"),
    ("signal_ranges", "possible"),
    ("support_clusters", "highs"),
    ("support_clusters", "lows"),
}


def record_class(kind: str) -> Any:
    """Import the class on demand, so that a table model loads no signal code."""
    module, name = RECORDS[kind].split(":")
    return getattr(import_module(f"featlift.{module}"), name)


def record_kind(cls: type) -> str | None:
    home = f"{cls.__module__.removeprefix('featlift.')}:{cls.__qualname__}"
    return next((kind for kind, place in RECORDS.items() if place == home), None)
