"""What a method hands on: its graph, its groups, and how it came by them."""

from dataclasses import dataclass

from scipy.sparse import csr_array

from stream_lism.baskets.batch import Floats
from stream_lism.mining.itemsets.describing import Groups
from stream_lism.mining.links.denoising import Denoised
from stream_lism.mining.links.explanation import Calibration


@dataclass(frozen=True)
class Stages:
    """`marginals` are those of the pairs that passed the first stage."""

    calibration: Calibration
    marginals: Floats
    denoised: Denoised
    graph: csr_array
    groups: Groups
    cut_short: bool = False
