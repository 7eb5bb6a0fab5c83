"""The saved form of the online estimator's state. It holds no code."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from flarewatch_models import folders
from flarewatch_models.errors import ModelError
from flarewatch_models.fuel import terms
from flarewatch_models.fuel.online import GroupEffects

FORMAT_VERSION = 1
_GROUPS_FILE = "groups.json"
_FEATURES = {
    " ".join(fields) or "all": [prior.covariate for prior in priors]
    for fields, priors in terms.GROUPS.items()
}


class FuelManifest(folders.Versioned, frozen=True, tag="fuel", tag_field="kind"):
    """The manifest of a fuel model."""

    version: str
    data_origin: str
    features: dict[str, list[str]]
    """The covariates of each kind of group, in the order of its effects."""
    unit: str
    sha256: str


class FuelModel(NamedTuple):
    """The online estimator's state after training on a past ledger."""

    manifest: FuelManifest
    data: bytes

    @classmethod
    def of(cls, groups: Mapping[str, GroupEffects], data_origin: str) -> Self:
        data = msgspec.json.encode(groups)
        sha256 = folders.checksum(data)
        version = folders.version_of("fuel", sha256)
        manifest = FuelManifest(FORMAT_VERSION, version, data_origin, _FEATURES, "log kg", sha256)
        return cls(manifest, data)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read a folder, or raise `ModelError` with the cause."""
        manifest = folders.read_manifest(folder, FuelManifest, "fuel", FORMAT_VERSION)
        if manifest.features != _FEATURES:
            raise ModelError(f"{folder} has other features than this release: train it again")
        return cls(manifest, folders.read_checked(folder / _GROUPS_FILE, manifest.sha256))

    def save(self, folder: Path) -> None:
        folders.write_folder(folder, self.manifest, {_GROUPS_FILE: self.data})

    def groups(self) -> dict[str, GroupEffects]:
        """Return a fresh copy of the state, for an estimator to continue from."""
        return msgspec.json.decode(self.data, type=dict[str, GroupEffects])
