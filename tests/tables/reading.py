"""Short ways to read a table and to look at all its cells."""

import numpy as np

from leastwise.tables import MISSING, UNSEEN, ReadSettings, Wanted, read_like, read_table


def read(data, **options):
    settings = {name: options.pop(name) for name in list(options) if hasattr(ReadSettings, name)}
    return read_table(data, ReadSettings(**settings), Wanted(**options))


def like(data, table, keep=(), attached=None, **settings):
    return read_like(data, table.columns, ReadSettings(**settings), keep, attached)


def column(table, name):
    return table.columns[table.positions[name]]


def cells(table, name):
    """A column's values or levels, with None in the gaps."""
    position, levels = table.positions[name], column(table, name).levels
    if column(table, name).role == "category":
        names = {**dict(enumerate(levels)), MISSING: None, UNSEEN: "<unseen>"}
        codes = np.concatenate(list(table.stream(lambda batch, _: batch.codes(position))))
        return [names[code] for code in codes.tolist()]
    pieces = table.stream(lambda batch, _: batch.numbers(np.array([position]))[:, 0])
    return [None if np.isnan(value) else value for value in np.concatenate(list(pieces)).tolist()]


def contents(table):
    return {each.name: cells(table, each.name) for each in table.columns if each.role != "unused"}


def roles(table):
    return {each.name: each.role for each in table.columns}


def messages(table):
    return " ".join(finding.message for finding in table.findings)
