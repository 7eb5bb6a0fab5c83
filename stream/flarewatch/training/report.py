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
    study: CrossValidation,
    source: TrainingData,
    options: TrainingOptions,
    manifest: TreeModelManifest,
    folder: Path,
) -> None:
    ablation, rivals = (each | {FULL: study.full} for each in (study.ablation, study.baselines))
    trees, recipe = study.fitted.trees, study.choices.config
    features = zip(importances(trees.booster).tolist(), trees.description.features, strict=True)
    write_page(
        "training.html",
        folder / REPORT_FILE,
        study=study,
        source=source,
        options=options,
        manifest=manifest,
        ablation=ablation,
        rivals=rivals,
        ablation_plots=curves.roc_and_pr(ablation, study.abnormal),
        rival_plots=curves.roc_and_pr(rivals, study.abnormal),
        model_plots=[curves.elimination(study), curves.reliability(study)],
        features=sorted(features, key=lambda pair: -pair[0]),
        settings=(recipe.loss._asdict() if recipe.loss else {}) | dict(recipe.settings),
    )
    figures = {name: outcome.figures._asdict() for name, outcome in (ablation | rivals).items()}
    (folder / FIGURES_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(figures)) + b"\n")
