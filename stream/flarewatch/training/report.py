"""The report on a trained model: one HTML file that needs no network, and its figures as JSON."""

from pathlib import Path

import msgspec

from flarewatch.reports.page import write_page
from flarewatch.training import curves
from flarewatch.training.training_data import TrainingData
from flarewatch_models.pipeline.boosting import importances
from flarewatch_models.pipeline.cross_validation import FULL, CrossValidation
from flarewatch_models.pipeline.fitting import TrainingOptions
from flarewatch_models.tree_model import TreeModelManifest

REPORT_FILE = "report.html"
FIGURES_FILE = "figures.json"


def write_report(
    validation: CrossValidation,
    source: TrainingData,
    options: TrainingOptions,
    manifest: TreeModelManifest,
    folder: Path,
) -> None:
    ablation, baselines = (
        each | {FULL: validation.full} for each in (validation.ablation, validation.baselines)
    )
    trees, config = validation.fitted.trees, validation.choices.config
    features = zip(importances(trees.booster).tolist(), trees.description.features, strict=True)
    write_page(
        "training.html",
        folder / REPORT_FILE,
        validation=validation,
        source=source,
        options=options,
        manifest=manifest,
        ablation=ablation,
        baselines=baselines,
        ablation_plots=curves.roc_and_pr(ablation, validation.abnormal),
        baseline_plots=curves.roc_and_pr(baselines, validation.abnormal),
        model_plots=[curves.elimination(validation), curves.reliability(validation)],
        features=sorted(features, key=lambda pair: -pair[0]),
        settings=(config.loss._asdict() if config.loss else {}) | dict(config.settings),
    )
    figures = {name: outcome.figures._asdict() for name, outcome in (ablation | baselines).items()}
    (folder / FIGURES_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(figures)) + b"\n")
