"""The training report's figures, for Plotly. No text of a user's goes into them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_curve

from flarewatch_models.arrays import Array, Flags
from flarewatch_models.pipeline.cross_validation import FULL, CrossValidation, MethodResult

Figure = dict[str, Any]

_MOST_POINTS = 500
_BOLD = {"color": "#1c2127", "width": 3}


def roc_and_pr(outcomes: Mapping[str, MethodResult], abnormal: Flags) -> list[Figure]:
    roc, pr = [], []
    for name, outcome in outcomes.items():
        false_share, recall, _ = roc_curve(abnormal, outcome.scores)
        roc.append(_line(name, false_share, recall))
        precision, recall, _ = precision_recall_curve(abnormal, outcome.scores)
        pr.append(_line(name, recall, precision, shape="hv"))
    return [
        _figure(roc, "ROC", "Share of normal landings flagged", "Recall"),
        _figure(pr, "Precision and recall", "Recall", "Precision"),
    ]


def elimination(validation: CrossValidation) -> Figure:
    sizes, skills = np.array(list(validation.choices.elimination.curve.items())).T
    line = _line(FULL, sizes, skills) | {"mode": "lines+markers"}
    return _figure([line], "Recursive elimination", "Features kept", "Share of log loss removed")


def reliability(validation: CrossValidation) -> Figure:
    """The calibration curve, in bins of equal counts, as a few high scores alone show nothing."""
    bins = min(max(len(validation.abnormal) // 100, 3), 25)
    seen, scores = calibration_curve(
        validation.abnormal, validation.full.scores, n_bins=bins, strategy="quantile"
    )
    line = _line(FULL, scores, seen) | {"mode": "lines+markers"}
    ideal = _line("Ideal", scores, scores, dash="dot", color="#8a8f98")
    return _figure([ideal, line], "Calibration", "Mean score", "Share abnormal")


def _line(name: str, x: Array, y: Array, **style: str) -> dict[str, Any]:
    kept = np.unique(np.linspace(0, len(x) - 1, _MOST_POINTS).astype(int))
    line = {"width": 1.5, **(_BOLD if name == FULL else {}), **style}
    x, y = x[kept].round(4), y[kept].round(4)
    return {"name": name, "x": x.tolist(), "y": y.tolist(), "mode": "lines", "line": line}


def _figure(lines: list[dict[str, Any]], title: str, x_title: str, y_title: str) -> Figure:
    layout = {
        "title": {"text": title, "font": {"size": 15}},
        "xaxis": {"title": {"text": x_title}},
        "yaxis": {"title": {"text": y_title}},
        "height": 440,
        "margin": {"l": 60, "r": 20, "t": 40, "b": 50},
        "legend": {"orientation": "h", "y": -0.2},
    }
    return {"data": lines, "layout": layout}
