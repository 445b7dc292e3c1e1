"""The itemset view as one HTML file that needs no server and no network."""

import base64
import hashlib
import io
import json
import re
from pathlib import Path

import msgspec

from stream_lism.model.errors import InputError
from stream_lism.model.results import Itemset, Neighbour
from stream_lism.query.answers import Answers
from stream_lism.query.export import write_csv
from stream_lism.web.listing import SORT_KEYS, Listing

PAGE = Path(__file__).with_name("page")
MOST_ITEMSETS = 20_000
MOST_NEIGHBOURS = 10

_ENTRY = "report.js"
_ASSETS = re.compile(r"<!-- assets.*<!-- /assets -->", re.DOTALL)
_STYLESHEET = re.compile(r'href="page/(\w+\.css)"')
_IMPORT = re.compile(r'(?<= from ")\./(\w+\.js)(?=";)')


def write_report(answers: Answers, path: str | Path, source: str | None = None) -> None:
    """Write the best `MOST_ITEMSETS` itemsets as a page. `source` names the data in its title."""
    page = _page(_contents(answers, f"Itemsets of {source}" if source else "Itemsets"))
    try:
        Path(path).write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


def _contents(answers: Answers, title: str) -> dict[str, object]:
    """What page/report.js reads. Searching, sorting and CSV are prepared here, as for the API."""
    info, found = answers.snapshot(), answers.itemsets(top=MOST_ITEMSETS)
    listing, notes = Listing(info, found), found.notes
    if info.itemsets > len(found):
        notes = [*notes, f"These are the best {len(found):,} of {info.itemsets:,} itemsets."]
    header, *rows = _csv_lines(listing) or [""]
    return {
        "title": title,
        "snapshot": info,
        "notes": notes,
        "itemsets": list(found),
        "texts": listing.texts,
        "orders": {order: listing.order(order) for order in SORT_KEYS},
        "links": [_links(answers, itemset) for itemset in found],
        "items": _items(answers, found),
        "csv_header": "\N{BYTE ORDER MARK}" + header,
        "csv_rows": rows,
    }


def _csv_lines(listing: Listing) -> list[str]:
    lines: list[str] = []

    class Lines(io.StringIO):
        def write(self, line: str) -> int:  # The csv module writes each row with one call.
            lines.append(line)
            return len(line)

    write_csv(map(listing.row, listing.order("rank")), Lines())
    return lines


def _links(answers: Answers, itemset: Itemset) -> list[tuple[int, int, float]]:
    place = itemset.items.index
    return [
        (place(link.items[0]), place(link.items[1]), link.consistency)
        for link in answers.links(itemset.items)
    ]


def _items(answers: Answers, itemsets: list[Itemset]) -> list[dict[str, object]]:
    """Every member, then the neighbours that are in no itemset. Neighbours go by their place."""
    names = {i: name for s in itemsets for i, name in zip(s.items, s.names, strict=True)}
    entries: list[dict[str, object]] = [{"item": item, "name": names[item]} for item in names]
    places = {item: place for place, item in enumerate(names)}

    def placed(neighbour: Neighbour) -> tuple[int, float]:
        if neighbour.item not in places:
            places[neighbour.item] = len(entries)
            entries.append({"item": neighbour.item, "name": neighbour.name})
        return places[neighbour.item], neighbour.score

    for item, entry in zip(names, entries, strict=False):
        entry["related"] = list(map(placed, answers.related(item, MOST_NEIGHBOURS)))
        entry["substitutes"] = list(map(placed, answers.substitutes(item, MOST_NEIGHBOURS)))
    return entries


def _page(contents: dict[str, object]) -> str:
    shell = _read("index.html")
    styles = "".join(map(_read, _STYLESHEET.findall(shell)))
    imports, start = json.dumps({"imports": _modules(_ENTRY, {})}), f'import "{_ENTRY}";'
    policy = (
        f"default-src 'none'; script-src data: {_hash(imports)} {_hash(start)}; "
        f"style-src {_hash(styles)}; img-src data:; base-uri 'none'; form-action 'none'"
    )
    # With no "<" left, no name can close the script element or open a comment in it.
    data = msgspec.json.encode(contents).decode().replace("<", "\\u003c")
    icon = _data_address("image/svg+xml", _read("icon.svg"))
    before, after = _ASSETS.split(shell.replace("page/icon.svg", icon))
    return f"""{before}<meta http-equiv="Content-Security-Policy" content="{policy}">
    <link rel="icon" href="{icon}">
    <style>{styles}</style>
    <script type="application/json" id="answers">{data}</script>
    <script type="importmap">{imports}</script>
    <script type="module">{start}</script>{after}"""


def _modules(name: str, found: dict[str, str]) -> dict[str, str]:
    """A module and all that it imports, for an import map. A data address has no "./"."""
    if name not in found:
        code = _read(name)
        found[name] = _data_address("text/javascript", _IMPORT.sub(r"\1", code))
        for imported in _IMPORT.findall(code):
            _modules(imported, found)
    return found


def _read(name: str) -> str:
    return (PAGE / name).read_text(encoding="utf-8")


def _data_address(kind: str, text: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(text.encode()).decode()}"


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
