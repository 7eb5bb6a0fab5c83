"""What the online estimator has learnt from a past ledger, as a folder. Loading runs no code."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from flarewatch_models.errors import ModelError
from flarewatch_models.folders import (
    Versioned,
    checksum,
    read_checked,
    read_manifest,
    version_of,
    write_folder,
)
from flarewatch_models.fuel import terms
from flarewatch_models.fuel.online import GroupEffects

FORMAT_VERSION = 1
_GROUPS_FILE = "groups.json"
_FEATURES = {
    " ".join(fields) or "all": [prior.covariate for prior in priors]
    for fields, priors in terms.GROUPS.items()
}


class FuelManifest(Versioned, frozen=True, tag="fuel", tag_field="kind"):
    version: str
    data_origin: str
    features: dict[str, list[str]]
    """The covariates of each kind of group, in the order of its effects."""
    unit: str
    sha256: str


class FuelModel(NamedTuple):
    manifest: FuelManifest
    data: bytes

    @classmethod
    def of(cls, groups: Mapping[str, GroupEffects], data_origin: str) -> Self:
        data = msgspec.json.encode(groups)
        sha256 = checksum(data)
        version = version_of("fuel", sha256)
        return cls(
            FuelManifest(FORMAT_VERSION, version, data_origin, _FEATURES, "log kg", sha256), data
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read a folder, or raise `ModelError` with the cause."""
        manifest = read_manifest(folder, FuelManifest, "fuel", FORMAT_VERSION)
        if manifest.features != _FEATURES:
            raise ModelError(f"{folder} has other features than this release: train it again")
        return cls(manifest, read_checked(folder / _GROUPS_FILE, manifest.sha256))

    def save(self, folder: Path) -> None:
        write_folder(folder, self.manifest, {_GROUPS_FILE: self.data})

    def groups(self) -> dict[str, GroupEffects]:
        """A fresh copy, for an estimator to go on from."""
        return msgspec.json.decode(self.data, type=dict[str, GroupEffects])
