"""A trained landing model: loading, saving and scoring."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Self

import numpy as np
import xgboost

from flarewatch_models.errors import ModelError
from flarewatch_models.landing.features import UNITS, feature_table
from flarewatch_models.landing.manifest import (
    FORMAT_VERSION,
    Manifest,
    read_manifest,
    write_manifest,
)
from flarewatch_models.landing.window import Array, Window

SHIPPED = Path(__file__).parent / "pretrained"
TREES_FILE = "trees.ubj"
DIRECT_ROUNDS = 40
"""The boosting rounds that see only the direct features. It is part of the saved format."""


class LandingModel:
    """Gradient-boosted trees over the features of a landing's window.

    A landing whose score is at least `threshold` is anomalous.
    """

    def __init__(self, trees: bytes, manifest: Manifest) -> None:
        self.manifest = manifest
        self.version: str = manifest.version
        self.threshold: float = manifest.threshold
        self._trees = trees
        # Batches are small, so starting threads would cost more than it saves.
        self._booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(trees))

    @classmethod
    def from_booster(cls, booster: xgboost.Booster, threshold: float, data_origin: str) -> Self:
        """Wrap newly trained trees. The version changes whenever they or the threshold do."""
        trees = bytes(booster.save_raw("ubj"))
        manifest = Manifest(
            format_version=FORMAT_VERSION,
            version=f"landing-{sha256(trees + repr(threshold).encode()).hexdigest()[:8]}",
            data_origin=data_origin,
            threshold=threshold,
            features=list(UNITS),
            units=list(UNITS.values()),
            trees_sha256=sha256(trees).hexdigest(),
        )
        return cls(trees, manifest)

    @classmethod
    def load(cls, directory: Path | None = None) -> Self:
        """Load a saved model, by default the shipped one, or raise `ModelError`."""
        directory = directory or SHIPPED
        manifest = read_manifest(directory)
        path = directory / TREES_FILE
        try:
            trees = path.read_bytes()
        except OSError as error:
            raise ModelError(f"cannot read {path}: {error.strerror}") from None
        # Checked first, because XGBoost's parser can crash the process on a damaged file.
        if not trees or sha256(trees).hexdigest() != manifest.trees_sha256:
            raise ModelError(f"{path} is corrupt: its checksum is not the one in the manifest")
        try:
            model = cls(trees, manifest)
        except xgboost.core.XGBoostError:
            raise ModelError(f"{path} is not a model that this XGBoost can read") from None
        if (count := model._booster.num_features()) != len(UNITS):
            raise ModelError(f"{path} takes {count} features; the manifest lists {len(UNITS)}")
        if (rounds := model._booster.num_boosted_rounds()) < DIRECT_ROUNDS:
            raise ModelError(f"{path} has {rounds} rounds; the format has at least {DIRECT_ROUNDS}")
        return model

    def save(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        (directory / TREES_FILE).write_bytes(self._trees)
        write_manifest(self.manifest, directory)

    def score(self, windows: Sequence[Window]) -> Array:
        """A score from 0 to 1 for each window, whatever else is in the batch."""
        if not windows:
            return np.empty(0)
        return chance_of_any(self._booster, feature_table(windows))


def chance_of_any(booster: xgboost.Booster, table: Array) -> Array:
    """The trees give a chance for each kind of fault. A landing is normal if it has none.

    The first trees see only the features that measure a fault. The rest may raise a chance but
    never lower it: a gentle descent must not outvote a 2.2 g impact.
    """
    direct, overall = (
        booster.inplace_predict(table, iteration_range=(0, rounds), validate_features=False)
        for rounds in (DIRECT_ROUNDS, 0)
    )
    chances = np.maximum(direct, overall).reshape(len(table), -1)
    return np.asarray(1 - np.cumprod(1 - chances, axis=1, dtype=np.float64)[:, -1])
