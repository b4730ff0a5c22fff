"""One frame, written in each format by a library or by hand."""

import gzip
from decimal import Decimal

import pandas as pd
import polars as pl
import pyreadstat
import xlwt


def _xls(frame, path):
    book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    sheet = book.add_sheet("Data")
    for row, cells in enumerate([frame.columns, *frame.itertuples(index=False)]):
        for column, cell in enumerate(cells):
            if not pd.isna(cell):
                sheet.write(row, column, cell, *[dated] * isinstance(cell, pd.Timestamp))
    book.save(path)


def _arff(frame, path):
    kinds = {"M": "date yyyy-MM-dd", "O": "string"}
    names = [f"@attribute '{name}' {kinds.get(frame[name].dtype.kind, 'real')}" for name in frame]
    rows = frame.to_csv(index=False, header=False, na_rep="?", quotechar="'")
    path.write_text("\n".join(["% Made up", "@RELATION homes", *names, "@data", "% rows", rows]))


def _decimals(frame, path):
    exact = {
        name: [None if pd.isna(value) else Decimal(repr(value)) for value in frame[name]]
        for name in frame.select_dtypes(float)
    }
    frame.assign(**exact).to_parquet(path)


def _texts_for_gaps(frame):
    return frame.astype(object).where(frame.notna(), "n/a")


def libsvm(frame, path):
    lines = (
        " ".join([str(label), *(f"{at}:{value}" for at, value in enumerate(row, 1) if value)])
        for label, *row in frame.itertuples(index=False)
    )
    path.write_text("\n".join(lines) + "\n")


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "continental.csv": lambda frame, path: frame.to_csv(
        path, index=False, sep=";", decimal=",", date_format="%d.%m.%Y", encoding="utf-16"
    ),
    "tsv.gz": lambda frame, path: path.write_bytes(
        gzip.compress(frame.to_csv(index=False, sep="\t", na_rep="NA").encode())
    ),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "decimals.parquet": _decimals,
    "jsonl": lambda frame, path: pl.from_pandas(frame).write_ndjson(path),
    "json": lambda frame, path: _texts_for_gaps(frame).to_json(
        path, orient="records", date_format="iso"
    ),
    "xlsx": lambda frame, path: _texts_for_gaps(frame).to_excel(path, index=False),
    "xls": _xls,
    "ods": lambda frame, path: frame.to_excel(path, index=False),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, path),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame, path),
    "arff": _arff,
}
