"""Three real databases. Each runs a statement on a frame, and gives its rows in order of `id`."""

import io
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import duckdb
import pandas as pd
import pytest

_TYPES = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def on_duckdb(statement, frame, table):
    with duckdb.connect() as connection:
        connection.register("given", frame)
        connection.execute(f"CREATE TABLE {quoted(table)} AS SELECT * FROM given")
        return connection.execute(statement).df()


def on_sqlite(statement, frame, table):
    connection = sqlite3.connect(":memory:")
    try:
        frame.to_sql(table, connection, index=False)
        return pd.read_sql(statement, connection)
    finally:
        connection.close()


@pytest.fixture(scope="session")
def on_postgres():
    """A server of its own, which listens only on a socket in a private folder."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    if not (programs := next((Path(each).resolve().parent for each in found if each), None)):
        (pytest.fail if os.environ.get("LEASTWISE_REQUIRE_ALL") else pytest.skip)(
            "install PostgreSQL to run the SQL on it"
        )
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments, text=None):
            command = [programs / program, *arguments]
            done = subprocess.run(
                command, input=text, capture_output=True, encoding="utf-8", user=user, cwd=folder
            )
            assert done.returncode == 0, done.stderr[:500]
            return done.stdout

        def query(statement, frame, table):
            columns = ", ".join(
                f"{quoted(name)} {_TYPES.get(kind.kind, 'text')}"
                for name, kind in frame.dtypes.items()
            )
            script = (
                f"CREATE TEMP TABLE {quoted(table)} ({columns});\n"
                f"COPY {quoted(table)} FROM STDIN (FORMAT csv, NULL '@null');\n"
                f"{frame.to_csv(index=False, header=False, na_rep='@null')}\\.\n"
                f"SELECT json_agg(answer) FROM ({statement}) AS answer;"
            )
            options = "-h", folder, "-d", "postgres", "-v", "ON_ERROR_STOP=1", "-qAtX"
            return pd.DataFrame(json.load(io.StringIO(run("psql", *options, text=script))))

        data = f"{folder}/data"
        run("initdb", "-D", data, "--no-sync", "--auth=trust", "--encoding=UTF8", "--locale=C")
        settings = f"-k {folder} -c listen_addresses='' -c fsync=off -c jit=off"
        run("pg_ctl", "-D", data, "-o", settings, "-l", f"{folder}/log", "-w", "start")
        try:
            yield query
        finally:
            run("pg_ctl", "-D", data, "-m", "immediate", "stop")


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def in_database(request):
    """A function from a model and a frame to what its SQL selects there."""
    query = {"duckdb": on_duckdb, "sqlite": on_sqlite}.get(request.param)
    query = query or request.getfixturevalue("on_postgres")
    return lambda model, frame, table="rows": query(
        model.to_sql(table, request.param), frame, table
    ).sort_values("id")
