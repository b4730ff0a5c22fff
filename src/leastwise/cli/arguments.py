"""The parser. The options of `fit` come from the library's own list."""

import argparse
from collections.abc import Iterable
from typing import Any, NoReturn

from leastwise.errors import InputError
from leastwise.options import OPTIONS, READING, Options, flag
from leastwise.version import __version__

_DATA = "a file, a glob, a folder of Parquet files, - for standard input, or example:abalone"
_USUAL = ("target", "exclude", "categorical", "flexible", "formula")
_EXAMPLES = {
    "fit": """leastwise fit example:abalone --target rings
  leastwise fit homes.csv --target price --flexible --save model.json
  leastwise fit homes.csv --formula "log(price) ~ spline(area) + district" --penalty none""",
    "predict": "leastwise predict model.json new.csv --keep id --interval 0.95 --out answers.csv",
    "score": "leastwise score model.json march.csv --report march.html",
    "export": "leastwise export model.json --to sql --dialect postgres --from sales.homes",
    "compare": "leastwise compare first.json second.json --format latex",
    "inspect": "leastwise inspect homes.csv",
    "serve": "leastwise serve homes.csv",
}


class _StoreOnce(argparse.Action):
    """argparse would keep the last of two values, and drop the first without a word."""

    def __call__(self, parser: Any, namespace: Any, values: Any, spelled: Any = None) -> None:
        if getattr(namespace, self.dest, None) is not None:
            parser.error(f"{spelled} is given twice, but takes one value. Keep one")
        setattr(namespace, self.dest, values)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, _StoreOnce)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[:1].upper()}{message[1:]}. See {self.prog} --help.")


def _pair(text: str) -> tuple[str, str]:
    column, equals, level = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f'"{text}" must be COLUMN=LEVEL')
    return column, level


def _add_options(parser: argparse.ArgumentParser, names: Iterable[str], group: Any = None) -> None:
    """Each goes under its section's heading, unless a `group` is given."""
    groups: dict[str, Any] = {}
    for name in names:
        section, kind, text, metavar, choices = OPTIONS[name]
        if section not in groups:
            groups[section] = group or parser.add_argument_group(section)
        how: dict[str, Any] = {"metavar": metavar, "choices": choices or None}
        how["type"] = {"count": int, "number": float, "numbers": float, "pairs": _pair}.get(kind)
        if kind == "switch":
            how = {"action": "store_const", "const": not getattr(Options, name)}
        elif isinstance(metavar, tuple):
            how["nargs"] = len(metavar)
        elif kind in ("texts", "numbers", "pairs", "columns"):
            how |= {"nargs": "+", "action": "extend"}
        groups[section].add_argument(flag(name), dest=name, help=text, **how)


def make_parser() -> argparse.ArgumentParser:
    style: dict[str, Any] = {
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }
    parser = _Parser(
        prog="leastwise",
        description="From a table to a linear model that you can trust and explain.",
        epilog="examples:\n  " + "\n  ".join(_EXAMPLES.values()),
        **style,
    )
    parser.add_argument("--version", action="version", version=f"leastwise {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, purpose: str, usage: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            prog=f"leastwise {name}",
            usage=f"%(prog)s {usage} [options]",
            epilog=f"examples:\n  {_EXAMPLES[name]}",
            **style,
        )

    fit = command("fit", "fit, score and explain a model", "DATA --target COLUMN")
    fit.add_argument("data", metavar="DATA", help=_DATA)
    usual = fit.add_argument_group("what most fits need")
    _add_options(fit, _USUAL, usual)
    usual.add_argument("--save", metavar="FILE", help="write the model, as JSON")
    usual.add_argument("--report", metavar="FILE", help="write the charts, as one HTML file")
    _add_options(fit, (name for name in OPTIONS if name not in _USUAL))
    outputs = fit.add_argument_group("more output")
    outputs.add_argument(
        "--history", metavar="FILE", help="write each epoch of --solver gd, as CSV"
    )
    outputs.add_argument(
        "--diagnostics",
        metavar="FILE",
        help="write each row's fitted value, residual, leverage and Cook's distance, as CSV",
    )
    outputs.add_argument(
        "--out-of-fold",
        metavar="FILE",
        help="write each row's prediction by a model that did not see it, as CSV",
    )
    outputs.add_argument("--json", action="store_true", help="print the result as JSON")

    predict = command("predict", "predict new rows with a saved model", "MODEL DATA")
    predict.add_argument("model", metavar="MODEL", help="a file written by fit --save")
    predict.add_argument("data", metavar="DATA", help=_DATA)
    predict.add_argument("--out", metavar="FILE", help="CSV or Parquet (default: standard output)")
    predict.add_argument(
        "--keep", metavar="COLUMN", nargs="+", action="extend", help="columns to copy"
    )
    predict.add_argument(
        "--interval", metavar="LEVEL", type=float, help="add low and high, as at 0.95"
    )
    predict.add_argument(
        "--of", choices=("row", "mean"), help="whose interval: a new row's (default), or the mean's"
    )
    predict.add_argument(
        "--explain", action="store_true", help="add the baseline and each column's effect"
    )
    predict.add_argument(
        "--reasons", metavar="N", type=int, help="explain, and name each row's N largest effects"
    )
    _add_options(predict, READING)

    score = command("score", "see how a saved model does on new rows", "MODEL DATA")
    score.add_argument("model", metavar="MODEL", help="a file written by fit --save")
    score.add_argument("data", metavar="DATA", help=_DATA)
    score.add_argument("--report", metavar="FILE", help="write the charts, as one HTML file")
    score.add_argument("--json", action="store_true", help="print the result as JSON")
    _add_options(score, READING)

    export = command(
        "export", "write a saved model as SQL or a rating table", "MODEL --to sql|table"
    )
    export.add_argument("model", metavar="MODEL", help="a file written by fit --save")
    export.add_argument("--to", choices=("sql", "table"), required=True, help="one SELECT, or CSV")
    export.add_argument(
        "--dialect",
        metavar="NAME",
        help="duckdb (default), postgres, sqlite, or another of sqlglot's",
    )
    export.add_argument(
        "--from", dest="table", metavar="TABLE", help="the table to select from (default: data)"
    )
    export.add_argument("--out", metavar="FILE", help="(default: standard output)")

    compare = command("compare", "set saved models side by side", "MODEL MODEL...")
    compare.add_argument("models", metavar="MODEL", nargs="+", help="files written by fit --save")
    compare.add_argument("--data", metavar="DATA", help="labelled rows to score them on")
    compare.add_argument(
        "--format", choices=("text", "markdown", "latex", "csv"), help="(default: text)"
    )
    _add_options(compare, READING)

    inspect = command("inspect", "show how a table is read", "DATA")
    inspect.add_argument("data", metavar="DATA", help=_DATA)
    inspect.add_argument("--json", action="store_true", help="print the account as JSON")
    _add_options(inspect, READING)

    serve = command("serve", "open the workbench in a browser", "[DATA]")
    serve.add_argument("data", metavar="DATA", nargs="?", help=_DATA)
    serve.add_argument("--port", metavar="N", type=int, help="(default: any free port)")
    serve.add_argument("--no-browser", action="store_true", help="only print the address")
    return parser
