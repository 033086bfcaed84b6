"""Run chains until they agree, in short stretches that a backend can batch."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import attrs
import numpy as np

import circdens as cd
from circdens.compute import Task
from circdens.kit import Integers, Progress, probe_angles, r_hat_and_ess
from circdens_builtin.refinement.refine import Refined
from circdens_builtin.validators import between

MAX_DRAWS = 1_000_000
_WARM_UP_SHARE, _FAIR_TRY = 0.15, 4


@attrs.frozen
class RunLength:
    """A fixed number of sweeps for each chain: `burn` are dropped, then every `thin`-th kept."""

    sweeps: int = attrs.field(validator=between(1, 10**10, whole=True))
    burn: int = attrs.field(default=0, validator=between(0, whole=True))
    thin: int = attrs.field(default=1, validator=between(1, whole=True))

    def __attrs_post_init__(self) -> None:
        if not 8 <= self.draws <= MAX_DRAWS:
            raise cd.InputError(
                f"A run must keep from 8 to {MAX_DRAWS:,} draws, not {self.draws:,}."
            )

    @property
    def draws(self) -> int:
        return (self.sweeps - self.burn) // self.thin


def joined(blocks: Sequence[cd.Block], keep: Integers | None = None) -> cd.Block:
    """One block from several, optionally with only some of the draws."""
    densities = type(blocks[0].densities).concatenate([block.densities for block in blocks])
    traces = {name: np.concatenate([b.traces[name] for b in blocks]) for name in blocks[0].traces}
    if keep is None:
        return cd.Block(densities, traces)
    return cd.Block(densities.take(keep), {name: trace[keep] for name, trace in traces.items()})


@attrs.define
class Run:
    """The chains of one fit. `length` is the first stretch; `max_sweeps` bounds its extensions."""

    chains: list[cd.Chain]
    observations: cd.Observations
    length: RunLength
    max_sweeps: int = 0
    ess: float = 0
    r_hat_limit: float = math.inf
    refine: Callable[[cd.Densities], Refined] | None = None
    """Where the chains' draws are not yet the answer, it is the refined ones that must agree."""
    refined: Refined | None = attrs.field(default=None, init=False)
    diagnostics: cd.Diagnostics | None = attrs.field(default=None, init=False)
    _blocks: list[list[cd.Block]] = attrs.field(init=False)
    _thin: int = attrs.field(init=False)
    sweeps: int = attrs.field(default=0, init=False)
    _goal: int = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        self._blocks, self._thin = [[] for _ in self.chains], self.length.thin
        self._goal = self.length.burn + self.length.draws * self._thin

    @property
    def fraction_done(self) -> float:
        return self.sweeps / self._goal

    @property
    def draws(self) -> cd.Block:
        """Every chain's draws, one chain after another."""
        blocks = [block for own in self._blocks for block in own]
        return blocks[0] if len(blocks) == 1 else joined(blocks)

    def tasks(self, most_sweeps: int) -> list[Task]:
        if self.sweeps < self.length.burn:
            draws, thin = 1, min(self.length.burn - self.sweeps, most_sweeps)
        else:
            thin = self._thin
            draws = max(min(self._goal - self.sweeps, most_sweeps) // thin, 1)
        self.sweeps += draws * thin
        return [chain.task(draws, thin) for chain in self.chains]

    def absorb(self) -> None:
        """Take in the last tasks' draws. At the goal, either finish or set a further one."""
        for chain, blocks in zip(self.chains, self._blocks, strict=True):
            block = chain.collect()
            if self.sweeps > self.length.burn:
                blocks.append(block)
        if self.sweeps < self._goal:
            return
        probes, everything = probe_angles(self.observations), self.draws
        self.refined = self.refine(everything.densities) if self.refine else None
        densities = self.refined.draws if self.refined else everything.densities
        values = densities.pdf(probes).reshape(len(self.chains), -1, len(probes))
        r_hats, sizes = r_hat_and_ess(values)
        r_hat, ess, draws = float(r_hats.max()), float(sizes.min()), values.shape[1]
        converged = r_hat <= self.r_hat_limit and ess >= self.ess
        if converged or self._gives_up(ess):
            self.diagnostics = cd.Diagnostics(
                r_hat, ess, converged, len(values), draws, self.sweeps
            )
            self.chains, self._blocks = [], [[everything]]  # Working space and copies are large.
        else:
            # The worst R-hat is partly bad luck, which further draws will not repeat.
            excess = max(r_hat - 1, 0) / (self.r_hat_limit - 1)
            self._extend(max(1.1 * self.ess / ess, math.sqrt(excess)), draws)

    def _gives_up(self, ess: float) -> bool:
        """At the cap; or after a fair try, if at this rate the goal is too far off."""
        needed = self.sweeps * self.ess / ess
        if self.refined and self.refined.quicker:
            trial = self.refined.trial * self.length.sweeps
            if self.sweeps >= trial / 2 and needed >= trial:
                return True
        is_hopeless = min(self.sweeps * _FAIR_TRY, needed / _FAIR_TRY) > self.max_sweeps
        return self.sweeps >= self.max_sweeps or is_hopeless

    def _extend(self, shortfall: float, draws: int) -> None:
        """Plan a longer run. Its early part becomes warm-up, and thinning bounds what is kept."""
        # Refining the draws makes each check costly, so there are fewer.
        least = 1.7 if self.refined and self.refined.parts else 1.25
        goal = min(self.sweeps * min(max(shortfall, least), 2), self.max_sweeps)
        stride, warm_up = 1, _WARM_UP_SHARE * goal
        while (goal - warm_up) / (stride * self._thin) > 2 * self.length.draws:
            stride *= 2
        fresh = min(draws, int((self.sweeps - warm_up) / self._thin))
        keep = np.arange(draws - 1, draws - 1 - fresh, -stride)[::-1]
        self._blocks = [[joined(blocks, keep)] for blocks in self._blocks]
        self._thin *= stride
        self._goal = self.sweeps + math.ceil((goal - self.sweeps) / self._thin) * self._thin


def drive(runs: Iterator[Run], count: int, backend: cd.Backend, progress: Progress) -> list[Run]:
    """Finish the runs. How the work is cut into stretches has no effect on the draws."""
    started: list[Run] = []
    active: list[Run] = []
    most_sweeps = round(1000 * backend.stretch_seconds)
    while len(started) < count or active:
        fresh = list(islice(runs, backend.batch_size - len(active)))
        started += fresh
        active += fresh
        clock = time.perf_counter()
        backend.run([task for run in active for task in run.tasks(most_sweeps)])
        speed_up = backend.stretch_seconds / (time.perf_counter() - clock + 1e-6)
        most_sweeps = min(max(int(most_sweeps * min(speed_up, 16)), 8), 100_000)
        backend.host.map(Run.absorb, active)
        active = [run for run in active if run.diagnostics is None]
        done = len(started) - len(active) + sum(run.fraction_done for run in active)
        progress(done / count)
    return started
