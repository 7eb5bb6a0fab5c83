"""The cost-sensitive focal loss. docs/training.md derives its gradient and Hessian."""

from typing import NamedTuple

import numpy as np

from flarewatch_models.arrays import Array, Flags

# The loss is concave on rows that are badly wrong, where a Newton step would go uphill.
_MIN_HESSIAN = 1e-6


class FocalLoss(NamedTuple):
    """The weighted focal loss. With a weight of 1 and a gamma of 0 it is cross-entropy."""

    weight: float = 5.0
    """The cost of missing an abnormal row, against 1 for a false alert."""
    gamma: float = 2.0
    """How strongly rows that are already right are discounted."""

    def derivatives(self, margin: Array, labels: Array) -> tuple[Array, Array]:
        """Return the exact gradient and Hessian with respect to the margin."""
        # q is the probability given to the true class.
        log_q = -np.log1p(np.exp(np.minimum((1 - 2 * labels) * margin, 50)))
        q, gamma = np.exp(log_q), self.gamma
        factor = (1 + (self.weight - 1) * labels) * (1 - q) ** gamma
        gradient = (2 * labels - 1) * factor * (gamma * q * log_q - (1 - q))
        hessian = factor * q * (gamma * (1 - q - gamma * q) * log_q + (2 * gamma + 1) * (1 - q))
        return gradient, hessian

    def newton_terms(self, margin: Array, labels: Flags) -> tuple[Array, Array]:
        """Return the derivatives with the positive Hessian that XGBoost needs."""
        gradient, hessian = self.derivatives(margin, labels.astype(margin.dtype))
        return gradient, np.maximum(hessian, _MIN_HESSIAN)
