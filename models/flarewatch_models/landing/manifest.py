"""The manifest that is saved beside a model's trees, and says what they may be used for."""

from pathlib import Path
from typing import Annotated

import msgspec

from flarewatch_models.errors import ModelError
from flarewatch_models.landing.features import UNITS

FORMAT_VERSION = 1
MANIFEST_FILE = "manifest.json"


class _Format(msgspec.Struct, frozen=True):
    format_version: int


class Manifest(_Format, frozen=True):
    """What a model was trained on, and how to read its scores."""

    version: str
    data_origin: str
    threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    features: list[str]
    units: list[str]
    trees_sha256: str


def write_manifest(manifest: Manifest, directory: Path) -> None:
    text = msgspec.json.format(msgspec.json.encode(manifest))
    (directory / MANIFEST_FILE).write_bytes(text + b"\n")


def read_manifest(directory: Path) -> Manifest:
    """Read a manifest that fits this release's features, or raise `ModelError`."""
    path = directory / MANIFEST_FILE
    try:
        data = path.read_bytes()
        found = msgspec.json.decode(data, type=_Format).format_version
        if found != FORMAT_VERSION:
            raise ModelError(f"{path} has format {found}; this release reads {FORMAT_VERSION}")
        manifest = msgspec.json.decode(data, type=Manifest)
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise ModelError(f"{path} is corrupt: {error}") from None
    _check_features(manifest, path)
    return manifest


def _check_features(manifest: Manifest, path: Path) -> None:
    if manifest.features != list(UNITS):
        differing = ", ".join(sorted(UNITS.keys() ^ set(manifest.features))) or "their order"
        raise ModelError(f"{path} lists other features than this release computes: {differing}")
    if len(manifest.units) != len(UNITS):
        raise ModelError(f"{path} lists {len(manifest.units)} units for {len(UNITS)} features")
    for name, unit in zip(manifest.features, manifest.units, strict=True):
        if unit != UNITS[name]:
            raise ModelError(f"{path} has {name} in {unit}; this release has it in {UNITS[name]}")
