"""The likelihood of a model's parameters for a batch of samples, on the array API."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import attrs
import numpy as np

from circdens.arrays import AnyArray, Array, namespace, times, total
from circdens.errors import PluginError
from circdens.framework.models import LinearModel, Model
from circdens.observations.nodes import Nodes

_LEAST, _LOWEST = 1e-300, -600.0


class Evaluation(NamedTuple):
    value: AnyArray
    """The log-likelihood, less the uniform density's. Where a model gives NaN it is -inf."""
    masses: AnyArray
    """Of the nodes."""
    chances: AnyArray
    """Of what is counted: nodes, or bins."""


@attrs.frozen(eq=False)
class Likelihood:
    """Parameters are shaped (sample, trial, parameter)."""

    model: Model
    nodes: Nodes
    features: AnyArray | None

    @classmethod
    def of(cls, model: Model, batch: Sequence[Nodes], send: Callable[[Array], AnyArray]) -> Self:
        """From samples whose nodes have one shape. `send` moves an array to where it is used."""
        parts = zip(*batch, strict=True)
        nodes = Nodes._make(None if part[0] is None else send(np.stack(part)) for part in parts)
        features = model.features(nodes.angles) if isinstance(model, LinearModel) else None
        return cls(model, nodes, features)

    def take(self, samples: AnyArray) -> Self:
        xp = namespace(samples)
        *nodes, features = (
            None if part is None else xp.take(part, samples, axis=0)
            for part in (*self.nodes, self.features)
        )
        return type(self)(self.model, Nodes._make(nodes), features)

    @property
    def counts(self) -> AnyArray:
        return self.nodes.counts[:, None, :]

    def _log_density(self, parameters: AnyArray) -> AnyArray:
        if self.features is not None:
            return parameters @ self.features
        logs = self.model.log_density(parameters, self.nodes.angles[:, None, :])
        if logs.shape != (wanted := (*parameters.shape[:2], self.nodes.angles.shape[-1])):
            name = type(self.model).__name__
            raise PluginError(f"{name}.log_density must give the shape {wanted}, not {logs.shape}.")
        return logs

    def __call__(self, parameters: AnyArray) -> Evaluation:
        with np.errstate(all="ignore"):
            return self._evaluated(self._log_density(parameters))

    def with_gradient(self, parameters: Array) -> tuple[float, Array]:
        """For one point, and a batch of one sample on the host."""
        with np.errstate(all="ignore"):
            if self.features is None:
                logs, gradient = self.model.with_gradient(parameters, self.nodes.angles[0])
            else:
                logs, gradient = parameters @ self.features[0], self.features[0].dot
            at = self._evaluated(logs[None, None])
            return float(at.value[0, 0]), gradient(self._excess(at)[0, 0])

    def _excess(self, at: Evaluation) -> AnyArray:
        """The log-likelihood's slope in each node's log density."""
        excess = self.counts - total(self.counts) * at.chances
        if (bins := self.nodes.bins) is None:
            return excess
        return at.masses * ((excess / (at.masses @ bins + _LEAST)) @ bins.mT)

    def gradient(self, parameters: AnyArray, at: Evaluation) -> AnyArray:
        """Of the log-likelihood, shaped like the parameters."""
        if self.features is not None:
            return self._excess(at) @ self.features.mT
        return times(self.slopes(parameters, at), self.counts)

    def _evaluated(self, logs: AnyArray) -> Evaluation:
        xp, (_, log_weights, counts, bins) = namespace(logs), self.nodes
        logs = logs - xp.max(logs, axis=-1, keepdims=True)
        # -inf must not meet a count of 0.
        logs[logs < _LOWEST] = _LOWEST
        chances = masses = xp.exp(logs)
        masses *= xp.exp(log_weights)[:, None, :]
        masses /= (whole := total(masses))
        if bins is not None:
            uniform = xp.exp(log_weights)[:, None, :] @ bins + _LEAST
            chances = masses @ bins + _LEAST
            chances /= total(chances)
            logs, whole = xp.log(chances / uniform), 1 / total(uniform)
        value = (logs @ counts[..., None] - xp.log(whole) * total(self.counts))[..., 0]
        return Evaluation(xp.where(xp.isnan(value), -xp.inf, value), masses, chances)

    def slopes(self, parameters: AnyArray, at: Evaluation) -> AnyArray:
        """Of the log chances, shaped (sample, trial, parameter, count)."""
        if self.features is None:
            with np.errstate(all="ignore"):
                slopes = self.model.slopes(parameters, self.nodes.angles[:, None, :])
            xp = namespace(slopes)
            slopes = xp.where(xp.isfinite(slopes), slopes, 0.0)
        else:
            slopes = self.features[:, None, ...]
        if (bins := self.nodes.bins) is not None:
            in_bins = at.masses @ bins + _LEAST
            slopes = (slopes * at.masses[..., None, :]) @ bins[:, None, ...] / in_bins[..., None, :]
        return slopes - slopes @ at.chances[..., None]
