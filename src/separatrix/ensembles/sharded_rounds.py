"""Steering boosters whose rows are in shards, with few passes over them for each round."""

import math

import numpy as np

from separatrix._base.support.job import Job
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import Codes, Floats
from separatrix._core.boosting import CompiledBooster, Layout
from separatrix._core.nodes import Bins
from separatrix._core.shards import Lookahead
from separatrix.ensembles.booster import BoostedTrees
from separatrix.ensembles.rounds import first_rounds
from separatrix.ensembles.shard import Histograms, Request, Setup, Shard, Standing, Tree

_BYTES_PER_ANSWER = 2**24


class ShardedBoosters:
    """A booster of all rows, and then one for each fold. All their trees share each pass."""

    def __init__(self, shards: Partitions[Shard], setup: Setup, bins: list[Bins], job: Job) -> None:
        self._shards, self._setup, self._job = shards, setup, job
        layout = Layout(job, bins, n_threads=1, tall=False)
        y = np.zeros(len(bins[0].codes(0)), np.int32)
        self._boosters = [
            CompiledBooster(
                job, layout, y, None, None, fit.start, histogram_bytes=0, **vars(setup.plan)
            )
            for fit in setup.fits
        ]
        self._n_scores = len(setup.fits[0].start)
        self._rounds: list[list[Tree]] = []
        self._exponents = [_exponent(fit.total_weight / 2) for fit in setup.fits]
        self.training_losses: list[float] = []  # the first booster's mean, after each round
        self._roots, self._standing = self._count_roots()

    def boost(self, n_rounds: int) -> Floats:
        """Add rounds. Return the later boosters' sums of held-out losses, by booster and round."""
        held_out = []
        for _ in range(n_rounds):
            trees = self._grow_trees()
            self._rounds.append([Tree(tree.splits, *tree.leaves()) for tree in trees])
            self._roots, self._standing = self._count_roots()
            for tree, weights in zip(trees, self._standing.leaf_weights, strict=True):
                tree.record(weights)
            losses = self._standing.losses
            self.training_losses.append(losses[0, 0] / self._setup.fits[0].total_weight)
            held_out.append(losses[1:, 1])
            self._job.advance(self._n_scores)
        return np.transpose(held_out)

    def trees(self) -> tuple[BoostedTrees, Floats]:
        """Return the first booster's trees, and the gain of each node."""
        return first_rounds(self._boosters[0], self._setup.fits[0].start, len(self._rounds))

    def _count_roots(self) -> tuple[Floats, Standing]:
        """The same pass adds the last round to the scores, and sums the new losses.

        A loss's power of two sets the scale of the histograms. It is taken to be what it was, and
        in the few rounds in which it changes, they are counted again.
        """
        roots = [(tree, 0) for tree in range(len(self._boosters) * self._n_scores)]
        histograms, standing = self._ask([], roots)
        assert standing is not None
        if (exponents := list(map(_exponent, standing.losses[:, 0]))) != self._exponents:
            self._exponents = exponents
            histograms = self._ask([], roots)[0]
        return histograms, standing

    def _grow_trees(self) -> list[Lookahead]:
        trees = [
            Lookahead(
                self._job,
                booster,
                self._setup.n_bins,
                round=len(self._rounds),
                score=score,
                loss=2.0 ** self._exponents[b],
                total_weight=self._setup.fits[b].total_weight,
                squares=self._standing.squares[b, score],
            )
            for b, booster in enumerate(self._boosters)
            for score in range(self._n_scores)
        ]
        found = {(t, 0): root for t, root in enumerate(self._roots)}
        most_wanted, kept = max(_BYTES_PER_ANSWER // self._roots.nbytes, 1), Histograms()
        while found:
            for (t, node), histogram in found.items():
                trees[t].search(node, histogram)
                kept.keep((t, node), histogram)
            wanted = [(t, i) for t, tree in enumerate(trees) for i in tree.look_ahead(most_wanted)]
            found = self._count_children([t.splits for t in trees], wanted, kept) if wanted else {}
        return trees

    def _count_children(
        self, splits: list[Codes], wanted: list[tuple[int, int]], kept: Histograms
    ) -> dict[tuple[int, int], Floats]:
        """Only the left child's histogram travels, if the parent's has been kept."""
        parents = {(t, i): kept.pop((t, int(splits[t][i, 0])), None) for t, i in wanted}
        nodes = [(t, 2 * i + 1) for t, i in wanted]
        nodes += [(t, 2 * i + 2) for (t, i), parent in parents.items() if parent is None]
        # Copies, so that one which is kept does not hold the whole answer in memory.
        found = dict(zip(nodes, map(np.copy, self._ask(splits, nodes)[0]), strict=True))
        for (t, i), parent in parents.items():
            if parent is not None:
                found[t, 2 * i + 2] = parent - found[t, 2 * i + 1]
        return found

    def _ask(
        self, splits: list[Codes], nodes: list[tuple[int, int]]
    ) -> tuple[Floats, Standing | None]:
        """Send only the last round, unless some shard turns out to lack earlier ones too."""
        for rounds in (self._rounds[-1:], self._rounds):
            request = Request(len(self._rounds), rounds, self._exponents, splits, nodes)
            answer = self._shards.total(Shard.answer, request, job=self._job)
            if not answer.n_behind:
                break
        assert answer.histograms is not None
        return answer.histograms, answer.standing


def _exponent(loss: float) -> int:
    return math.frexp(loss)[1] - 1
