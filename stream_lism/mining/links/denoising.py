"""The paper's second and third stages: consistency, then denoising (equations 10 and 11)."""

from dataclasses import dataclass

import numpy as np

from stream_lism.baskets.batch import Floats
from stream_lism.mining.links.edges import Edges
from stream_lism.mining.links.measures import Scale


@dataclass(frozen=True)
class Denoised:
    """The pairs that are left, their consistencies, and the quality Q of each round."""

    edges: Edges
    consistency: Floats
    quality: tuple[float, ...]
    left: tuple[int, ...]  # how many pairs each round kept


def denoise(
    edges: Edges,
    scale: Scale,
    threshold: float,
    start: tuple[Floats, float] | None = None,
) -> Denoised:
    """Drop the pairs at or under `threshold` and measure the rest again, until none drops.

    The paper takes each round's marginals and total from the pairs that are left. Given `start`,
    the first round uses those marginals instead, and every round that total. A round takes time
    in proportion to the pairs that are left.
    """
    quality: list[float] = []
    left: list[int] = []
    while len(edges):
        given = start is not None and not quality
        marginals = start[0] if start and given else edges.marginals()
        total = start[1] if start else edges.counts.sum().item()
        consistency = scale.consistency(edges.counts, *edges.ends(marginals), total, np.log)
        # Equation 11 runs over ordered pairs, so each counts twice.
        quality.append(2 * (scale.probability(edges.counts, total) * consistency).sum().item())
        kept = consistency > threshold
        left.append(int(kept.sum()))
        if left[-1] == len(edges) and not given:
            return Denoised(edges, consistency, tuple(quality), tuple(left))
        edges = edges.where(kept)
    return Denoised(edges, np.empty(0), tuple(quality), tuple(left))
