"""The list of itemsets and the trends as one HTML file that needs no server and no network."""

import base64
import hashlib
import json
import re
from pathlib import Path

import msgspec

from stream_lism.model.errors import InputError
from stream_lism.query.answers import Answers
from stream_lism.web.report_contents import report_contents

PAGE = Path(__file__).with_name("page")

_ENTRY = "report.js"
_ASSETS = re.compile(r"<!-- assets.*<!-- /assets -->", re.DOTALL)
_STYLESHEET = re.compile(r'href="page/(\w+\.css)"')
_IMPORT = re.compile(r'(?<= from ")\./(\w+\.js)(?=";)')


def write_report(
    answers: Answers, path: str | Path, source: str | None = None, top: int | None = None
) -> None:
    """Write the best `top` itemsets as a page. `source` names the data in its title."""
    page = _page({"source": source, **report_contents(answers, top)})
    try:
        Path(path).write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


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
