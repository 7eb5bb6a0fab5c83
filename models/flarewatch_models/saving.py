"""A saved model: a manifest, and files of trees in XGBoost's format. Loading runs no code."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import msgspec
import numpy as np
import xgboost

from flarewatch_models.errors import ModelError
from flarewatch_models.trees import Description, Trees, margins

FORMAT_VERSION = 2
MANIFEST_FILE = "manifest.json"

Method = Literal["faults", "seconds", "table"]
"""What the trees score: each fault of a landing, each second of one, or a row of a table."""
_Threshold = Annotated[float, msgspec.Meta(gt=0, lt=1)]
_PartName = Annotated[str, msgspec.Meta(pattern=r"^[a-z]+\Z")]


class _Format(msgspec.Struct, frozen=True):
    format_version: int


class Manifest(_Format, frozen=True):
    """What a model was trained on, and how to read its scores."""

    method: Method
    version: str
    data_origin: str
    threshold: _Threshold
    early_threshold: _Threshold | None
    parts: dict[_PartName, Description]


class Saved(NamedTuple):
    """A manifest with its trees."""

    manifest: Manifest
    parts: Mapping[str, Trees]

    @classmethod
    def of(
        cls,
        method: Method,
        parts: Mapping[str, Trees],
        data_origin: str,
        threshold: float,
        early_threshold: float | None = None,
    ) -> Self:
        """The version changes whenever the trees, their calibration or a threshold do."""
        descriptions = {name: trees.description for name, trees in parts.items()}
        digest = sha256(msgspec.json.encode((descriptions, threshold, early_threshold)))
        version = f"landing-{digest.hexdigest()[:8]}"
        manifest = Manifest(
            FORMAT_VERSION, method, version, data_origin, threshold, early_threshold, descriptions
        )
        return cls(manifest, parts)

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Read a folder, or raise `ModelError` with the cause."""
        manifest = _read_manifest(directory / MANIFEST_FILE)
        parts = {n: _read_trees(directory / f"{n}.ubj", d) for n, d in manifest.parts.items()}
        return cls(manifest, parts)

    def save(self, directory: Path) -> None:
        """The manifest goes last, so that a reader of a half-written folder sees a bad checksum."""
        directory.mkdir(parents=True, exist_ok=True)
        for name, trees in self.parts.items():
            (directory / f"{name}.ubj").write_bytes(trees.data)
        text = msgspec.json.format(msgspec.json.encode(self.manifest))
        (directory / MANIFEST_FILE).write_bytes(text + b"\n")

    def part(self, name: str) -> Trees:
        if name not in self.parts:
            raise ModelError(f"{MANIFEST_FILE} is corrupt: it lists no {name!r} trees")
        return self.parts[name]


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from None


def _read_manifest(path: Path) -> Manifest:
    data = _read(path)
    try:
        found = msgspec.json.decode(data, type=_Format).format_version
        if found == FORMAT_VERSION:
            return msgspec.json.decode(data, type=Manifest)
    except ValueError as error:
        raise ModelError(f"{path} is corrupt: {error}") from None
    raise ModelError(f"{path} has format {found}; this release reads {FORMAT_VERSION}")


def _read_trees(path: Path, description: Description) -> Trees:
    data = _read(path)
    # Checked first, because XGBoost's parser can crash the process on a damaged file.
    if not data or sha256(data).hexdigest() != description.sha256:
        raise ModelError(f"{path} is corrupt: its checksum is not the one in the manifest")
    try:
        trees = Trees(data, description)
    except xgboost.core.XGBoostError:
        raise ModelError(f"{path} is not a model that this XGBoost can read") from None
    if (count := trees.booster.num_features()) != len(trees.names):
        raise ModelError(f"{path} takes {count} features; the manifest lists {len(trees.names)}")
    heads = margins(trees.booster, np.zeros((1, count))).shape[1]
    if heads != len(description.heads):
        raise ModelError(f"{path} has {heads} outputs; the manifest lists {len(description.heads)}")
    return trees
