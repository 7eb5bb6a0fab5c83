"""A trained network as plain numbers, so that it is saved and run without Keras."""

from itertools import pairwise
from typing import NamedTuple, Self

import msgspec
import numpy as np
from scipy.special import softmax

from flarewatch_models.arrays import Array
from flarewatch_models.delay.inputs import Table
from flarewatch_models.errors import ModelError


class DenseNetwork(NamedTuple):
    """Dense layers with ReLU between them. The last row of each matrix is its bias."""

    matrices: list[Array]

    @classmethod
    def decode(cls, data: bytes, width: int) -> Self:
        try:
            rows = msgspec.msgpack.decode(data, type=list[list[list[float]]])
            matrices = [np.array(each, ndmin=2) for each in rows]
        except ValueError as error:
            raise ModelError(f"the network's file is corrupt: {error}") from None
        ends = [(0, width), *(each.shape for each in matrices), (5, 0)]
        if any(one[1] + 1 != other[0] for one, other in pairwise(ends)):
            raise ModelError(f"the network does not lead from {width} features to four levels")
        return cls(matrices)

    def encode(self) -> bytes:
        return msgspec.msgpack.encode([each.tolist() for each in self.matrices])

    def logits(self, table: Table) -> Array:
        values = table.astype(float)
        for depth, matrix in enumerate(self.matrices):
            values = (np.maximum(values, 0) if depth else values) @ matrix[:-1] + matrix[-1]
        return values

    def predict_proba(self, table: Table) -> Array:
        return np.asarray(softmax(self.logits(table), axis=1))
