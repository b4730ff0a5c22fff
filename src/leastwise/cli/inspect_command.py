"""`leastwise inspect`: show how a table was read."""

import json
from typing import Any

from rich.console import Console
from rich.table import Table

from leastwise.errors import counted, listed
from leastwise.present.terminal import plain
from leastwise.tables import ReadSettings, inspect_table

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}


def run(data: Any, settings: ReadSettings, as_json: bool) -> None:
    account = inspect_table(data, settings)
    if as_json:
        print(json.dumps(account, indent=2, allow_nan=False))
        return
    console = Console(highlight=False)
    size = f"{counted(account['rows'], 'row')}, {counted(len(account['columns']), 'column')}"
    console.print(plain(f"{account['source']}: {size}", "bold"))
    console.print(plain(_how_read(account["reading"]) + "."), end="\n\n")
    table = Table(box=None, pad_edge=False)
    table.add_column("column", overflow="fold")
    table.add_column("role")
    table.add_column("gaps", justify="right")
    table.add_column("values", overflow="fold")
    for column in account["columns"]:
        gaps = f"{column['missing']:,}" if column["missing"] else ""
        cells = column["name"], column["role"], gaps, _values(column)
        table.add_row(*map(plain, cells), style="dim" if column["role"] == "unused" else None)
    console.print(table)
    if account["findings"]:
        console.print()
    for finding in account["findings"]:
        console.print(plain(f"- {finding['message']}"))


def _how_read(reading: dict[str, Any]) -> str:
    facts = [f"Read as {reading.get('format', 'a table')}"]
    if "files" in reading:
        facts.append(counted(reading["files"], "file"))
    if "sheet" in reading:
        facts.append(f'sheet "{reading["sheet"]}"')
    if separator := reading.get("separator"):
        facts += [
            reading["encoding"],
            "separated by " + _SEPARATORS.get(separator, f'"{separator}"'),
        ]
    if "header" in reading:
        facts.append("with a header" if reading["header"] else "with no header")
    return ", ".join(facts)


def _values(column: dict[str, Any]) -> str:
    if column["role"] == "category":
        count, levels = column["level_count"], column["levels"]
        shown = (
            listed(levels)
            if count <= 6
            else ", ".join(f'"{name}"' for name in levels[:5]) + ", ..."
        )
        return f"{counted(count, 'level')}: {shown}"
    if column["role"] == "number":
        return f"{column['low']:,.10g} to {column['high']:,.10g}"
    return f"{column['low']} to {column['high']}" if column["role"] == "date" else ""
