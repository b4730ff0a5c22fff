import io
import json
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import messy, quietly

import leastwise as lw
from leastwise.cli import main

COMMAND = [sys.executable, "-m", "leastwise"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = messy().assign(
        one=1, note=[f"free text {row}" for row in range(120)], minus=np.arange(120.0) - 2
    )
    frame.to_csv("t.csv", index=False)
    frame.head(2).to_csv("two.csv", index=False)
    frame.assign(b=frame.b.mask(frame.index == 6, np.inf)).to_csv("inf.csv", index=False)
    return tmp_path


@pytest.fixture
def run(capsys):
    def run(line):
        status = main(line.split())
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("t.csv --target knd", 'no column "knd". Did you mean "kind"?'),
        ("t.csv --target y --features a knid", 'Did you mean "kind"?'),
        ("t.csv --target one", '"one" is constant'),
        ("t.csv --target note", '"note" is text'),
        ("two.csv --target y", "Too few rows"),
        ("t.csv --target y --folds 200", "Too few training rows for 200 folds"),
        ("inf.csv --target y", "row 7"),
        ("t.csv --target y --weights minus", '"minus", row 1, is negative'),
        ("t.csv --target y --weights a", "is empty"),
        ("t.csv", "--target"),
        ("absent.csv --target y", "absent.csv"),
        ("t.csv --target y --features y", "cannot be a feature"),
        ("t.csv --target y --penalty none --strength 1", "--strength would have no effect"),
        ("t.csv --target y --folds 0", "nothing to choose λ by"),
        ("t.csv --target y --holdout 0.3 --test t.csv", "not both"),
        ("t.csv --target y --epochs 5", "without --solver gd"),
        ("t.csv --target y --history h.csv", "without --solver gd"),
        ("t.csv --target y --l1-ratio 0.5", "without --penalty elastic"),
        ("t.csv --target y --quantile 0.5", "without --loss quantile"),
        ("t.csv --target y --strength 1 --errors robust", "--penalty none"),
        ("t.csv --target y --group kind --group w", "--group is given twice"),
        ("t.csv --target y --target a", "--target is given twice"),
        ("t.csv --target y --save one.json --save two.json", "--save is given twice"),
        ("t.csv --target y --grid 1 2 3 --grid 1 2 4", "--grid is given twice"),
        ("t.csv --target y --reference kind=north --reference kind=west", "two levels"),
        ("t.csv --target y --penalty none --select 1se", "with no penalty"),
        ("t.csv --target y --loss logistic", "two values"),
        ("t.csv --target y --reference kind=suoth", 'Did you mean "south"?'),
        ("t.csv --target y --holdout 20", "such as 0.2"),
        ("t.csv --target y --strength nan", "finite"),
        ("t.csv --target y --penalty ridge", "invalid choice"),
        ("t.csv --target y --folds 1001", "1,000"),
        ("t.csv --target y --grid 1 2 1001", "1,000"),
        ("t.csv --target y --solver gd --epochs 1000001", "1,000,000"),
        ("t.csv --target y --solver gd --learning-rate 9", "largest stable rate"),
        ("t.csv --target y --save t.csv", "it is an input"),
        ("t.csv --target y --save nowhere/m.json", "folder does not exist"),
        ("t.csv --target y --save m --report m", "same file name"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(line, words, run, folder):
    status, out, err = run(f"fit {line}")
    assert (status, out) == (2, "")
    assert words in err and err.count("\n") == 1
    assert len(list(folder.iterdir())) == 3


def test_the_command_prints_what_python_gives(run):
    result = lw.fit("t.csv", "y", penalty="l1", reference={"kind": "south"}, refit=False)
    line = "fit t.csv --target y --penalty l1 --reference kind=south --no-refit"
    assert json.loads(run(f"{line} --json")[1]) == result.to_dict()
    # Only the remedies differ, being flags in one and keywords in the other.
    assert run(line)[1].split("Scores")[1].split("Findings")[0] in str(result)


def test_the_summary_has_what_a_newcomer_needs(run):
    out = run("fit example:abalone --target rings")[1]
    for words in (
        "4,177 rows",
        "λ =",
        "cross-validation",
        "holdout",
        "±",
        "guessing the mean",
        "sex=I",
        "collinear",
    ):
        assert words in out


def test_a_name_cannot_control_the_terminal():
    shown = str(lw.fit(messy().rename(columns={"a": "\x1b[31m[bold]a"}), "y"))
    assert "\x1b" not in shown and "[bold]a" in shown


def test_fit_then_predict(run):
    assert (
        run(
            "fit t.csv --target y --solver gd --epochs 50 --save m.json"
            " --history h.csv --diagnostics d.csv"
        )[0]
        == 0
    )
    status, out, err = run("predict m.json t.csv --keep note --interval 0.9")
    written = pd.read_csv(io.StringIO(out))
    assert status == 0 and err.startswith("warning: Gaps")
    assert list(written) == ["note", "prediction", "low", "high"]
    np.testing.assert_allclose(
        written.prediction, quietly(lw.load("m.json").predict, "t.csv"), 1e-14
    )
    assert (len(pd.read_csv("h.csv")), len(pd.read_csv("d.csv"))) == (51, 120)
    assert run("predict m.json t.csv --out m.json")[0] == 2


def test_a_full_disk_ends_with_one_message():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run(
            [*COMMAND, "fit", "t.csv", "--target", "y"],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert done.returncode == 2 and "No space left" in done.stderr and done.stderr.count("\n") == 1


def test_a_closed_pipe_ends_with_one_message():
    with subprocess.Popen(
        [*COMMAND, "fit", "t.csv", "--target", "y", "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as child:
        child.stdout.close()
        assert child.stderr.read().count("\n") == 1
    assert child.returncode == 141


def test_ctrl_c_leaves_no_output(run, folder, monkeypatch):
    monkeypatch.setattr("pathlib.Path.replace", lambda *_: signal.raise_signal(signal.SIGINT))
    status, _, err = run("fit t.csv --target y --save m.json")
    assert status == 130 and err.count("\n") == 1
    assert len(list(folder.iterdir())) == 3


@pytest.mark.parametrize(("before", "status", "files"), [("SIG_DFL", 130, 3), ("SIG_IGN", 0, 4)])
def test_a_closing_terminal_leaves_no_output_but_spares_nohup(folder, before, status, files):
    script = f"""
import pathlib, signal, sys
from leastwise.cli import main
signal.signal(signal.SIGHUP, signal.{before})
replace = pathlib.Path.replace
pathlib.Path.replace = lambda *paths: (signal.raise_signal(signal.SIGHUP), replace(*paths))
sys.exit(main())
"""
    command = [sys.executable, "-c", script, "fit", "t.csv", "--target", "y", "--save", "m.json"]
    assert subprocess.run(command, capture_output=True).returncode == status
    assert len(list(folder.iterdir())) == files


def test_an_output_that_names_an_open_stream_is_written_through(run, folder):
    run("fit t.csv --target y --save m.json")
    log = folder / "log.txt"
    log.write_text("earlier\n")
    with log.open("a") as file:
        command = [*COMMAND, "predict", "m.json", "two.csv", "--out", "/dev/stdout"]
        subprocess.run(command, stdout=file, check=True)
        lw.load("m.json").save(f"/dev/fd/{file.fileno()}")
    earlier, header, _, _, model = log.read_text().split("\n", 4)
    assert (earlier, header, model) == ("earlier", "prediction", (folder / "m.json").read_text())


def test_the_default_run_imports_nothing_heavy():
    script = (
        "import sys; from leastwise.cli import main;"
        "main('fit example:abalone --target rings'.split());"
        "heavy = {'sklearn', 'pandas', 'numba', 'plotly', 'dask', 'scipy'};"
        "print(*heavy & set(sys.modules), end='.')"
    )
    assert subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    ).stdout.endswith("\n.")
