"""The commands for frequent itemsets and rules, and for comparing methods."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import msgspec
import typer
from msgspec.structs import replace

from stream_lism.cli.option_groups import grouped
from stream_lism.cli.options import (
    ConfigOption,
    ExcludeOption,
    FileOptions,
    FilesArgument,
    MiningOptions,
    ScopeOptions,
    TopOption,
    read_baskets,
    settings_from,
)
from stream_lism.cli.output import (
    ROWS_FOR_A_PERSON,
    Cells,
    Items,
    Output,
    count_cell,
    note,
    print_table,
)
from stream_lism.cli.query_options import QueryOptions, state_scope
from stream_lism.model.errors import InputError
from stream_lism.model.frequent import FrequentItemset, Rule
from stream_lism.model.tables import Found

if TYPE_CHECKING:
    from collections.abc import Callable

    from stream_lism.mining.evaluation.itemsets import ItemsetScore
    from stream_lism.mining.evaluation.suggestions import SuggestionScore
    from stream_lism.mining.frequent.results import Results

Row = TypeVar("Row")

commands = typer.Typer()
PANEL = "Frequent itemsets and rules"


def _option(metavar: str | None, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


MinSupport = Annotated[float, _option("N", "The fewest baskets: a count, or a share below 1.")]


@commands.command(rich_help_panel=PANEL)
@grouped
def frequent(
    source: QueryOptions,
    output: Output,
    min_support: MinSupport = 0.01,
    kind: Annotated[
        Literal["all", "closed", "maximal"],
        _option(None, "closed: no superset is as frequent. maximal: no superset is frequent."),
    ] = "all",
    min_size: Annotated[int, _option("N", "The fewest items in a set.")] = 1,
    max_size: Annotated[int | None, _option("N", "The most items in a set.")] = None,
    top: TopOption = None,
) -> None:
    """List the itemsets that many baskets hold, the most frequent first."""
    with output.waiting("Searching"):
        answers = source.answers()
        found = answers.frequent(min_support, kind=kind, min_size=min_size, max_size=max_size)
    _show(output, found, _itemset_cells, top)


@commands.command(rich_help_panel=PANEL)
@grouped
def rules(
    source: QueryOptions,
    output: Output,
    min_support: MinSupport = 0.01,
    min_confidence: Annotated[float, _option("X", "The least confidence, from 0 to 1.")] = 0.5,
    support_of: Annotated[
        Literal["both", "left"], _option(None, "The sides that --min-support applies to.")
    ] = "both",
    min_lift: Annotated[float | None, _option("X", "The least lift.")] = None,
    min_interest: Annotated[float | None, _option("X", "The least interest, up or down.")] = None,
    negative: Annotated[
        bool, typer.Option("--negative", help="List 'A, so not B' for frequent items instead.")
    ] = False,
    max_size: Annotated[int | None, _option("N", "The most items on both sides together.")] = None,
    top: TopOption = None,
) -> None:
    """List association rules, the most interesting first."""
    with output.waiting("Searching"):
        found = source.answers().rules(
            min_support,
            min_confidence,
            support_of=support_of,
            min_lift=min_lift,
            min_interest=min_interest,
            negative=negative,
            max_size=max_size,
        )
    _show(output, found, _rule_cells, top)


@commands.command(rich_help_panel="Itemsets")
@grouped
def evaluate(
    files: FilesArgument,
    mining: MiningOptions,
    output: Output,
    reading: FileOptions,
    scope: ScopeOptions,
    holdout: Annotated[float, _option("X", "The share of baskets to judge on.")] = 0.25,
    by_time: Annotated[
        bool, typer.Option("--by-time", help="Judge on the latest baskets, not on other shoppers.")
    ] = False,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Suggestions for a cart.")] = 10,
    min_support: Annotated[
        float | None, _option("N", "For maximal frequent itemsets; chosen for you by default.")
    ] = None,
    exclude: ExcludeOption = None,
    config: ConfigOption = None,
) -> None:
    """Compare our itemsets and suggestions with the usual methods, on held-out baskets."""
    from stream_lism.cli.exclusion_matches import note_matches_in
    from stream_lism.model.exclusions import Exclusions
    from stream_lism.model.items import clean_item
    from stream_lism.query.evaluation import evaluate as compare_methods
    from stream_lism.query.local_client import analysis_of

    if "method" in mining.given:
        raise InputError("evaluate runs both methods, so it takes no --method")
    if scope.window.given.get("half_life_days"):
        raise InputError("evaluate weighs every basket alike, so it takes no --half-life-days")
    settings = settings_from(config, reading, scope.level, mining)
    # Only the options narrow the baskets: the window of the settings is the service's.
    chosen = replace(settings.scope(), window_days=None, half_life_days=None).narrowed(
        scope.scope()
    )
    exclusions = Exclusions(map(clean_item, exclude or ()))
    state_scope(chosen, exclusions)
    with output.waiting("Evaluating"):
        analysis = analysis_of(read_baskets(files, settings, chosen), chosen, settings.mining)
        baskets = analysis.ledger.baskets
        note_matches_in(exclude or (), baskets)
        evaluation = compare_methods(
            baskets,
            settings.mining,
            holdout=holdout,
            by_time=by_time,
            top=top,
            min_support=min_support,
            exclusions=exclusions,
        )
    if output.for_a_person:
        print_table(map(_itemset_score_cells, evaluation.itemsets), title="Itemsets")
        print()
        print_table(map(_suggestion_score_cells, evaluation.suggestions), title="Suggestions")
    else:
        rows = msgspec.to_builtins([*evaluation.itemsets, *evaluation.suggestions])
        # A file's rows share their columns.
        blank = dict.fromkeys(key for row in rows for key in row) if output.output_path else {}
        output.write(
            Found((blank | row for row in rows), evaluation.notes).about(chosen, exclusions)
        )
    note(*evaluation.notes)


def _show(
    output: Output, found: "Results[Row]", cells: "Callable[[Row], Cells]", top: int | None
) -> None:
    output.show(found[:top], cells, limit=top or ROWS_FOR_A_PERSON)


def _itemset_cells(row: FrequentItemset) -> Cells:
    return {
        "Support": count_cell(row.support, row.estimated),
        "Share": f"{row.share:.2%}",
        "Items": Items(row.items, row.names),
    }


def _rule_cells(rule: Rule) -> Cells:
    return {
        "If": Items(rule.if_, rule.if_names),
        "Then seldom" if rule.negative else "Then": Items(rule.then, rule.then_names),
        "Support": count_cell(rule.support, rule.estimated),
        "Of left": count_cell(rule.if_support, rule.estimated),
        "Confidence": rule.confidence,
        "Interest": rule.interest,
        "Lift": rule.lift,
    }


def _itemset_score_cells(score: "ItemsetScore") -> Cells:
    return {
        "Method": score.method,
        "Found": score.itemsets,
        "Judged": score.judged,
        "Size": f"{score.mean_size:.1f}",
        "Items": score.items,
        "Pairs": score.pairs,
        "Pairs held": _part(score.pairs_held, score.pairs),
        "Seen whole": _part(score.recurring, score.judged),
    }


def _suggestion_score_cells(score: "SuggestionScore") -> Cells:
    return {
        "Method": score.method,
        "Carts": score.carts,
        f"Hit rate at {score.top}": f"{score.hit_rate:.1%} ± {score.margin:.1%}",
        "Reciprocal rank": score.mean_reciprocal_rank,
    }


def _part(count: int, whole: int) -> str:
    return f"{count:,} ({count / whole:.0%})" if whole else ""
