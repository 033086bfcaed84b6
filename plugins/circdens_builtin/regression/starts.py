"""Where scoring starts. It follows slopes, so a peak that moves far must first be found."""

import numpy as np
from scipy.special import i0e

from circdens.kit import DETAIL, TAU, WINDING, Array, Grouped, circle_grid

_ORDERS = np.arange(1, 5)
_CLEAR_GAIN = 8.0
_CHANGES = np.linspace(-4, 4, 81)
_MOST_PEAKS, _ROUNDS, _CHARGE = 6, 40, 4.5


def aligning_turns(grouped: Grouped) -> Array:
    """For each column, a coefficient of the turn that piles the rows up most sharply."""
    columns, middles = grouped.design.columns, (grouped.edges[1:] + grouped.edges[:-1]) / 2
    moments = grouped.counts @ np.exp(1j * np.outer(middles, _ORDERS))
    moments /= np.sqrt(grouped.counts.sum())
    found = np.zeros(columns.shape[1])
    searched = sorted(np.flatnonzero(grouped.roles != DETAIL), key=lambda c: -grouped.roles[c])
    for column in searched * 3:
        changes = np.arange(-2, 3) if grouped.roles[column] == WINDING else _CHANGES
        values, inverse = np.unique(columns[:, column], return_inverse=True)
        turned = moments * np.exp(-1j * np.outer(columns @ found, _ORDERS))
        sums = [np.bincount(inverse, m.real) + 1j * np.bincount(inverse, m.imag) for m in turned.T]
        turn = np.exp(-1j * np.outer(changes, values))
        power = sum(np.abs(turn**k @ sums[k - 1]) ** 2 for k in _ORDERS)
        # Of two turns that do about as well, the smaller is the likelier.
        scores = power * (1 - 0.02 * np.abs(found[column] + changes))
        if scores.max() > scores[len(changes) // 2] + (1 if found.any() else _CLEAR_GAIN):
            found[column] += changes[scores.argmax()]
    return found


def _improved(counts: Array, angles: Array, peaks: Array) -> tuple[Array, Array]:
    """Expectation and maximisation for von Mises peaks; and their density."""
    waves = np.exp(1j * angles)
    for _ in range(_ROUNDS):
        places, masses, concentrations = peaks[..., None]
        shapes = np.exp(concentrations * (np.cos(angles - places) - 1))
        parts = masses / i0e(concentrations) * shapes
        held = parts * (counts / (density := parts.sum(axis=0) + 1e-100))
        sizes, moments = held.sum(axis=1), held @ waves
        length = np.abs(moments) / (sizes + 1e-9) * np.sinc(1 / len(angles)) ** 0.5
        sharp = length * (2 - length**2) / (1 - length**2) * (sizes + 0.1) / (sizes + 3)
        peaks = np.array([np.angle(moments), (sizes + 0.5) / (sizes + 0.5).sum(), sharp.clip(0.05)])
    return peaks, density


def peaks_in(angles: Array, counts: Array, cells: int) -> Array:
    """Rows of places, log masses and log concentrations, of a broad peak and as many as pay."""
    grid = circle_grid(cells)
    counts = np.bincount(np.round(angles * cells / TAU).astype(int) % cells, counts, cells)
    peaks, density = _improved(counts, grid, np.array([[0], [1], [0.1]]))
    best = float(counts @ np.log(density)), peaks
    for count in range(2, _MOST_PEAKS + 1):
        trials = []
        for concentration in (4, 40):
            blur = np.fft.rfft(np.exp(concentration * (np.cos(grid) - 1)))
            seen = np.fft.irfft(np.fft.rfft(counts) * blur)
            due = np.fft.irfft(np.fft.rfft(density * counts.sum() / cells) * blur)
            place = grid[((seen - due) / np.sqrt(due.clip(0) + 1)).argmax()]
            added = [place, 0.5 / count, concentration]
            trials.append(_improved(counts, grid, np.column_stack([peaks, added])))
        peaks, density = max(trials, key=lambda trial: float(counts @ np.log(trial[1])))
        if (score := float(counts @ np.log(density)) - _CHARGE * (count - 1)) > best[0]:
            best = score, peaks
        elif count > best[1].shape[1] + 1:
            break
    places, masses, concentrations = best[1]
    if concentrations.min() > 2:  # Strays need somewhere to go.
        broad = [0, 1 / (counts.sum() + 2), 0.2]
        places, masses, concentrations = np.column_stack([best[1], broad])
    return np.array([places, np.log(masses), np.log(concentrations)])
