"""A saved delay model, of any method. Using one needs neither Keras nor scikit-learn."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec
import numpy as np

from flarewatch_models.arrays import Array, Indices
from flarewatch_models.delay.boosting import STAGES, staged_probabilities
from flarewatch_models.delay.inputs import OVERDUE, DelayInputs, InputEncoding
from flarewatch_models.delay.layers import DenseNetwork
from flarewatch_models.delay.levels import choose_levels, given_overdue
from flarewatch_models.errors import ModelError
from flarewatch_models.folders import Versioned, read_checked, read_manifest, write_folder
from flarewatch_models.tree_model import read_trees
from flarewatch_models.trees import BoostedTrees, TreesDescription

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "pretrained"

DelayMethod = Literal["xgboost", "dnn", "smote-dnn"]
_Weight = Annotated[float, msgspec.Meta(gt=0)]
_NETWORK_FILE = "network.bin"
_BATCH_ROWS = 50_000


class DelayManifest(Versioned, frozen=True, tag="delay", tag_field="kind"):
    """The manifest of a delay model: its origin, levels, input encoding and files."""

    method: DelayMethod
    version: str
    data_origin: str
    definition: str
    bands_min: tuple[int, int, int]
    level_weights: tuple[_Weight, _Weight, _Weight, _Weight]
    """The level is the one with the greatest probability times weight."""
    encoding: InputEncoding
    stages: dict[str, TreesDescription]
    network_sha256: str | None


class DelayModel:
    """A classifier of departure delay, by staged trees or by a network."""

    def __init__(
        self, manifest: DelayManifest, fitted: Mapping[str, BoostedTrees] | DenseNetwork
    ) -> None:
        self.manifest, self.fitted = manifest, fitted

    @classmethod
    def load(cls, folder: Path | None = None) -> Self:
        """Read a folder, by default the shipped one, or raise `ModelError` with the cause."""
        folder = folder or SHIPPED
        manifest = read_manifest(folder, DelayManifest, "delay", FORMAT_VERSION)
        columns = manifest.encoding.columns
        if manifest.network_sha256 is not None:
            data = read_checked(folder / _NETWORK_FILE, manifest.network_sha256)
            return cls(manifest, DenseNetwork.decode(data, len(columns)))
        listed = {name: [f.name for f in each.features] for name, each in manifest.stages.items()}
        if listed != dict.fromkeys(STAGES, columns):
            raise ModelError(f"{folder} is corrupt: its trees are not for the features it lists")
        stages = {n: read_trees(folder / f"{n}.ubj", manifest.stages[n]) for n in STAGES}
        return cls(manifest, stages)

    def save(self, folder: Path) -> None:
        if isinstance(self.fitted, DenseNetwork):
            files = {_NETWORK_FILE: self.fitted.encode()}
        else:
            files = {f"{name}.ubj": trees.data for name, trees in self.fitted.items()}
        write_folder(folder, self.manifest, files)

    def predict_proba(self, inputs: DelayInputs) -> Array:
        """Return each level's probability, from on time to severe, if the flight does depart."""
        if inputs.names != [feature.name for feature in self.manifest.encoding.features]:
            raise ModelError(f"{self.manifest.version} was made for other features: train it again")
        count = len(inputs.numbers)
        batches = np.array_split(np.arange(count), count // _BATCH_ROWS + 1)
        proba = np.concatenate([self._unconditioned(inputs.rows(batch)) for batch in batches])
        return given_overdue(proba, inputs.column(OVERDUE), self.manifest.bands_min).round(6)

    def levels(self, proba: Array) -> Indices:
        return choose_levels(proba, np.array(self.manifest.level_weights))

    def effects(
        self, inputs: DelayInputs, subjects: Mapping[str, tuple[str, ...]]
    ) -> dict[str, Array]:
        """Return how far the expected level would fall with each subject's features at median.

        A subject is the features whose names start with any of its prefixes.
        """
        medians = np.array([each.median for each in self.manifest.encoding.features], np.float32)
        expected, effects = self.predict_proba(inputs) @ np.arange(4), {}
        for subject, prefixes in subjects.items():
            is_subject = np.array([name.startswith(prefixes) for name in inputs.names])
            usual = inputs._replace(numbers=np.where(is_subject, medians, inputs.numbers))
            effects[subject] = expected - self.predict_proba(usual) @ np.arange(4)
        return effects

    def _unconditioned(self, inputs: DelayInputs) -> Array:
        if isinstance(self.fitted, DenseNetwork):
            return self.fitted.predict_proba(self.manifest.encoding.standardised(inputs))
        return staged_probabilities(self.fitted, self.manifest.encoding.plain(inputs))
