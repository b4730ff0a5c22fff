"""What each command does: parse, call the library, show."""

import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

lazy from rich.console import Console

from leastwise import api
from leastwise.cli.progress_bar import progress_bar
from leastwise.errors import InputError
from leastwise.files import check_output, write_text
from leastwise.options import OPTIONS, READING, make_read_settings
from leastwise.saved import load
from leastwise.tables import csv_text
lazy from leastwise.cli import inspect_command
lazy from leastwise.exporting.rating import rating_columns
lazy from leastwise.present import workbench
lazy from leastwise.present.terminal import print_summary

_OUTPUTS = ("save", "report", "history", "diagnostics", "out_of_fold")


def fit(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in OPTIONS}
    options["reference"] = _references(arguments.reference or [])
    if len(arguments.cluster or ()) > 2:
        raise InputError("--cluster takes one column, or two.")
    outputs = {name: path for name in _OUTPUTS if (path := getattr(arguments, name)) is not None}
    if "history" in outputs and arguments.solver != "gd":
        raise InputError("--history would have no effect without --solver gd. Add it.")

    def check_outputs(inputs: Any) -> None:
        places = {check_output(path, inputs).resolve() for path in outputs.values()}
        if len(places) < len(outputs):
            raise InputError("Two outputs have the same file name. Give each its own.")

    # Once before the work, so as not to waste it, and again when every input is known.
    check_outputs([Path(path) for path in (arguments.data, arguments.test) if path])
    with progress_bar():
        result = api.fit(arguments.data, **options)
        check_outputs(result.paths)
        if result.predict_unseen and "out_of_fold" in outputs:
            write_text(outputs["out_of_fold"], csv_text(result.predict_unseen()))
        if "save" in outputs:
            result.model.save(outputs["save"])
        if "report" in outputs:
            result.report(outputs["report"])
        if result.descent and "history" in outputs:
            write_text(outputs["history"], csv_text(result.descent.history()))
        if result.diagnose and "diagnostics" in outputs:
            write_text(outputs["diagnostics"], csv_text(result.diagnose()))
    if arguments.json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
        return
    width = None if sys.stdout.isatty() else 100
    print_summary(result, Console(highlight=False, width=width))


def _references(pairs: list[tuple[str, str]]) -> dict[str, str] | None:
    references: dict[str, str] = {}
    for column, level in pairs:
        if references.setdefault(column, level) != level:
            raise InputError(f'--reference gives "{column}" two levels. Keep one.')
    return references or None


def _reading(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in READING}


def predict(arguments: Namespace) -> None:
    model = load(arguments.model)
    with progress_bar(shown=arguments.out is not None or not sys.stdout.isatty()):
        model.write_predictions(
            arguments.data,
            arguments.out,
            arguments.keep or (),
            arguments.interval,
            arguments.of or "row",
            arguments.explain,
            arguments.reasons or 0,
            **_reading(arguments),
        )


def score(arguments: Namespace) -> None:
    model = load(arguments.model)
    if arguments.report is not None:
        check_output(arguments.report, [Path(arguments.model), Path(arguments.data)])
    with progress_bar():
        found = model.score(arguments.data, **_reading(arguments))
        if arguments.report is not None:
            found.report(arguments.report)
    print(json.dumps(found.to_dict(), indent=2, allow_nan=False) if arguments.json else found)


def export(arguments: Namespace) -> None:
    model = load(arguments.model)
    if arguments.to == "sql":
        text = model.to_sql(arguments.table or "data", arguments.dialect or "duckdb") + ";\n"
    elif arguments.table or arguments.dialect:
        raise InputError("--from and --dialect would have no effect with --to table.")
    elif Path(arguments.out or "").suffix.lower() in (
        ".parquet",
        ".pq",
        ".xlsx",
        ".xls",
        ".ods",
        ".json",
    ):
        raise InputError(
            f'A rating table is CSV, so "{arguments.out}" would mislead. End it in .csv.'
        )
    else:
        text = csv_text(rating_columns(model.parameters))
    if arguments.out is None:
        sys.stdout.write(text)
    else:
        write_text(arguments.out, text, [Path(arguments.model).expanduser().resolve()])


def compare(arguments: Namespace) -> None:
    with progress_bar():
        comparison = api.compare(arguments.models, arguments.data, **_reading(arguments))
    print(comparison.format(arguments.format or "text"))


def inspect(arguments: Namespace) -> None:
    inspect_command.run(arguments.data, make_read_settings(**_reading(arguments)), arguments.json)


def serve(arguments: Namespace) -> None:
    workbench.serve(arguments.data, arguments.port or 0, open_browser=not arguments.no_browser)


COMMANDS = {
    "fit": fit,
    "predict": predict,
    "score": score,
    "export": export,
    "compare": compare,
    "inspect": inspect,
    "serve": serve,
}
