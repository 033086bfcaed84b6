"""Questions put to a finished fit."""

from typing import ClassVar

import numpy as np

import circdens as cd

from .common import GRID, quiet_fit
from .targets import sample

MILLION = np.linspace(0, 2 * np.pi, 10**6)
QUESTIONS = {
    "pdf at a million points": lambda fit: fit.pdf(MILLION),
    "sample a million": lambda fit: fit.sample(10**6, rng=0),
    "summary": lambda fit: fit.summary(),
    "band": lambda fit: fit.band(GRID[::4]),
    "modes": lambda fit: fit.modes(),
    "overlap": lambda fit: cd.overlap(fit, fit),
    "uniformity": lambda fit: fit.uniformity(),
}


class Answers:
    params: ClassVar = list(QUESTIONS)
    param_names: ClassVar = ["question"]

    def setup(self, question):
        self.fit = quiet_fit(sample("M9", 100, 0))
        self.fit.pdf(0)

    def time_first_asking(self, question):
        QUESTIONS[question](cd.Fit(self.fit.data, self.fit.result))
