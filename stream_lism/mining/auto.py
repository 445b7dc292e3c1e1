"""The default method: the paper's stages, with thresholds that come from the counts."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array, triu

from stream_lism.baskets.batch import Mask
from stream_lism.baskets.labels import Labels
from stream_lism.baskets.ragged import Integers, starts_of
from stream_lism.mining.itemsets.describing import Groups
from stream_lism.mining.itemsets.ranking import ranked
from stream_lism.mining.itemsets.soft_cliques import READABLE_SIZE, soft_cliques
from stream_lism.mining.itemsets.staples import Staples
from stream_lism.mining.itemsets.ties import EVEN, Ties, ties_of
from stream_lism.mining.links.chance import LEAST_SHOPPERS
from stream_lism.mining.links.denoising import denoise
from stream_lism.mining.links.edges import Edges, values_at
from stream_lism.mining.links.evidence import proven_pairs
from stream_lism.mining.links.explanation import Calibration
from stream_lism.mining.links.measures import Scale
from stream_lism.mining.links.pair_statistics import PairStatistics
from stream_lism.mining.stages import Stages
from stream_lism.model.results import Itemset
from stream_lism.settings.mining import MiningSettings

# Published itemsets by id, best first, as sorted item numbers.
Published = dict[str, list[int]]


def run_auto(
    statistics: PairStatistics,
    scale: Scale,
    settings: MiningSettings,
    previous: Sequence[Itemset],
    categories: Mapping[str, str],
) -> Stages:
    min_count = LEAST_SHOPPERS if settings.min_count is None else settings.min_count
    if statistics.has_shoppers:
        min_count = max(min_count, LEAST_SHOPPERS)
    min_consistency = settings.min_consistency or 0.0
    proven = proven_pairs(statistics, min_count)
    # Over ordered pairs, item probabilities sum to 1. The total stays fixed because, taken from
    # the links alone, it would erase an intent for being most of what is left.
    total = 2 * statistics.total
    denoised = denoise(proven.edges, scale, min_consistency, (statistics.marginals, total))
    graph = denoised.edges.matrix(denoised.consistency)

    def allowed(pairs: Edges) -> Mask:
        marginals = pairs.ends(statistics.marginals)
        consistent = scale.consistency(pairs.counts, *marginals, total, np.log) > min_consistency
        return np.asarray(consistent & (pairs.counts >= (settings.min_count or 0)))

    published = _numbered(previous, statistics)
    ties = ties_of(statistics, proven, graph, _pairs_within(published, statistics.size), allowed)
    numbers = _category_numbers(statistics.items, categories) if categories else None
    groups = _discover(statistics, ties, published, numbers, allowed, settings)
    calibration = Calibration(
        method="auto",
        scale=scale,
        with_bulk=statistics.with_bulk,
        min_count=min_count,
        min_surprise=proven.min_surprise,
        min_consistency=min_consistency,
        total=total,
        hidden=statistics.hidden_total,
        repeats=float(statistics.repeats.sum()) / 2,
        shoppers=statistics.shoppers,
    )
    return Stages(calibration, proven.edges.marginals(), denoised, graph, groups, proven.crowded)


def _discover(
    statistics: PairStatistics,
    ties: Ties,
    published: Published,
    categories: Integers | None,
    allowed: Callable[[Edges], Mask],
    settings: MiningSettings,
) -> Groups:
    """Find the soft cliques, rank them, and complete the missions with their staples."""
    staples = None if categories is None else Staples(statistics, categories, allowed)
    cores = _without_staples(published, ties, staples) if staples else published
    cliques = soft_cliques(ties, cores, settings.max_size)
    cliques = [clique for clique in cliques if len(clique.members) >= settings.min_size]
    order, scores = ranked(cliques, ties, categories)
    members, ids = [cliques[at].members for at in order], [cliques[at].id for at in order]
    if staples:
        room = min(settings.max_size or READABLE_SIZE, READABLE_SIZE)
        added = staples.of(members, [published.get(id or "", ()) for id in ids])
        members = [
            own + more[: max(0, room - len(own))] for own, more in zip(members, added, strict=True)
        ]
    return Groups(members, scores, ids, ties.matrix)


def _without_staples(published: Published, ties: Ties, staples: Staples) -> Published:
    """The published itemsets, less the loosely tied members that are staples of the rest."""
    best_sellers, cores = set(staples.candidates.tolist()), []
    for members in published.values():
        core = list(members)
        while len(core) > 2 and (suspects := [item for item in core if item in best_sellers]):
            sums = values_at(ties.matrix, *np.meshgrid(suspects, core, indexing="ij")).sum(1)
            if sums.min() > EVEN * (len(core) - 1):
                break
            core.remove(suspects[sums.argmin()])
        cores.append(core)
    found = staples.of(cores, list(published.values()))
    return {
        id: [item for item in members if item not in own]
        for (id, members), own in zip(published.items(), found, strict=True)
    }


def _category_numbers(items: Sequence[str], categories: Mapping[str, str]) -> Integers:
    """A number for each item's category. An item with none is a category of its own."""
    labels = Labels.of(map(categories.get, items))
    return np.where(labels.codes < 0, len(labels.values) + np.arange(len(items)), labels.codes)


def _numbered(previous: Sequence[Itemset], statistics: PairStatistics) -> Published:
    """Each previous itemset's members that may stay, if there are two or more.

    A member must still be on sale and, where shoppers are known, share enough with another.
    """
    published = {}
    for itemset in previous:
        numbers = map(statistics.number, itemset.items)
        published[itemset.id] = sorted(
            n for n in numbers if n is not None and statistics.marginals[n] > 0
        )
    if statistics.has_shoppers and published:
        pairs = statistics.look_up(*triu(_pairs_within(published, statistics.size), 1).coords)
        firm = pairs.where(pairs.counts >= LEAST_SHOPPERS)
        known = set(zip(firm.first.tolist(), firm.second.tolist(), strict=True))
        published = {
            id: [a for a in members if any((a, b) in known or (b, a) in known for b in members)]
            for id, members in published.items()
        }
    return {id: members for id, members in published.items() if len(members) >= 2}


def _pairs_within(groups: Published, size: int) -> csr_array:
    members = np.fromiter(chain.from_iterable(groups.values()), np.int32)
    starts = starts_of(np.fromiter(map(len, groups.values()), np.int64))
    holds = csr_array((np.ones(len(members)), members, starts), (len(groups), size))
    return csr_array(holds.T @ holds)
