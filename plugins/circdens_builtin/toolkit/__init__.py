"""Section 2 of Binette and Guillotte: mixtures of the De la Vallée Poussin basis, in radians."""

from circdens_builtin.toolkit.conversion import de_la_vallee_poussin_mean, from_moments, project
from circdens_builtin.toolkit.mixture import DVPMixture, kernel_moments
from circdens_builtin.toolkit.shape import cyclic_variation, is_periodically_unimodal

__all__ = [
    "DVPMixture",
    "cyclic_variation",
    "de_la_vallee_poussin_mean",
    "from_moments",
    "is_periodically_unimodal",
    "kernel_moments",
    "project",
]
