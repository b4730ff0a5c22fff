import asyncio
import io
import socket
import threading

import httpx
import pandas as pd
import pytest
from present.driving import serving

import leastwise as lw
from leastwise.present.workbench import serve
from leastwise.present.workbench.routes import UPLOAD_BYTES
from leastwise.present.workbench.worker import Stopped, Worker
from leastwise.progress import report_progress
from leastwise.wording import number


def ask(client, route, table, **options):
    return client.post(route, json={"table": table, "options": options})


def example(client):
    return client.post("example").json()["offer"]["id"]


@pytest.mark.parametrize(
    "headers",
    [{"Host": "elsewhere.example"}, {"Origin": "http://elsewhere.example"}, {"Origin": "null"}],
)
def test_a_wrong_host_or_origin_is_refused(client, headers):
    assert client.post("example").status_code == 200
    assert client.post("example", headers=headers).status_code in (400, 403)


@pytest.mark.parametrize("path", ["/", "/wrong/", "/é/example", "/static/theme.css"])
def test_a_wrong_token_is_refused(client, path):
    assert client.get(client.base_url.copy_with(path=path)).status_code == 403


def test_a_request_cannot_name_a_file(client, awkward_csv):
    reply = ask(client, "fit", example(client), target="rings", test=str(awkward_csv))
    assert (reply.status_code, "does not take" in reply.text) == (400, True)


@pytest.mark.parametrize("body", [b"{", b"[]", b'{"options": 3}', b'{"table": "gone"}'])
def test_a_malformed_or_outdated_request_gets_a_message(client, body):
    reply = client.post("fit", content=body)
    assert (reply.status_code, list(reply.json())) == (400, ["error", "html"])


def test_an_upload_over_the_limit_is_refused_before_it_is_read(client):
    url = client.base_url
    head = f"POST {url.path}upload HTTP/1.1\r\nHost: {url.host}\r\n"
    with socket.create_connection((url.host, url.port)) as connection:
        connection.sendall(f"{head}Content-Length: {UPLOAD_BYTES + 1}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_an_upload_is_known_by_its_name_and_removed_on_exit(tmp_path):
    with serving(tmp_path) as url, httpx.Client(base_url=url, trust_env=False) as client:
        client.post("upload", content=b"a,b\n1,2\n")
        error = client.post("upload?name=../mine.csv", content=b"a,b\n").json()["error"]
        assert "../mine.csv" in error
        assert str(tmp_path) not in error
        assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["table"]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "options",
    [{}, {"penalty": "l1", "splines": True}, {"solver": "gd", "epochs": 40, "intercept": False}],
)
def test_a_preview_has_the_figures_of_the_whole_fit(client, options):
    options = {"target": "rings", "strength": 0.03, **options}
    table = example(client)
    quick, whole = (ask(client, route, table, **options).json() for route in ("preview", "fit"))
    assert quick["charts"][0]["figure"] == whole["pane"]["specs"]["weights"]
    for key in ("train_rmse", "cv_rmse", "holdout_rmse", "train_r2", "holdout_r2"):
        assert f'data-score="{key}">{quick["scores"][key]}<' in whole["pane"]["html"]


def test_the_search_is_kept_only_while_nothing_but_lambda_changes(client):
    table = example(client)
    ask(client, "fit", table, target="rings")
    assert "search" in ask(client, "fit", table, target="rings", strength=1).json()["pane"]["specs"]
    other = ask(client, "fit", table, target="rings", strength=1, folds=3)
    assert "search" not in other.json()["pane"]["specs"]


def test_a_typed_row_may_hold_a_date_a_decimal_and_a_gap(client, tmp_path):
    lines = [f"{day}.01.2024;{day % 7},5;{day % 3};{2 * day + day % 7}" for day in range(1, 29)]
    path = tmp_path / "days.csv"
    path.write_text("\n".join(["day;size;count;y", *lines]))
    table = client.post("upload", content=path.read_bytes()).json()["offer"]["id"]
    row = {"day": "2024-01-10", "size": 1.25, "count": None}
    answer = client.post("predict", json={"table": table, "options": {"target": "y"}, "row": row})
    assert answer.json()["prediction"] == "20.75"


def test_the_datas_charts_show_its_shares_and_means(client, homes, homes_csv):
    table = client.post("upload", content=homes_csv.read_bytes()).json()["offer"]["id"]
    look = ask(client, "look", table, target="price").json()
    assert list(look["specs"])[:2] == ["column:price", "column:year"]
    for name in ("year", "shed"):
        bars, means = look["specs"][f"column:{name}"]["data"]
        assert bars["y"] == pytest.approx(list(homes[name].value_counts(True).sort_index()))
        assert means["y"] == pytest.approx(list(homes.groupby(name).price.mean()))
    gaps = homes[homes.shed.isna()]
    assert f"{len(gaps)} gaps" in look["html"] and f"of {gaps.price.mean():.1f}." in look["html"]
    _, shares = ask(client, "look", table, target="sold").json()["specs"]["column:year"]["data"]
    assert shares["y"] == pytest.approx(list((homes.sold == "yes").groupby(homes.year).mean()))


def test_rates_are_drawn_per_exposure_and_rows_with_no_identifier_are_copied(client):
    lines = [f"2024-01-{day:02};{day % 2};{day},5;{day // 3}" for day in range(1, 29)]
    content = "\n".join(["day;kind;years;claims", *lines])
    table = client.post("upload", content=content).json()["offer"]["id"]
    frame, options = (
        pd.read_csv(io.StringIO(content), sep=";", decimal=","),
        {"target": "claims", "exposure": "years"},
    )
    _, rates = ask(client, "look", table, **options).json()["specs"]["column:kind"]["data"]
    sums = frame.groupby("kind").sum()
    assert rates["y"] == pytest.approx(list(sums.claims / sums.years))
    written = pd.read_csv(io.StringIO(ask(client, "predictions.csv", table, **options).text))
    pd.testing.assert_frame_equal(written[frame.columns], frame)


def test_a_pages_analysis_of_variance_is_the_results(client, homes, homes_csv):
    table = client.post("upload", content=homes_csv.read_bytes()).json()["offer"]["id"]
    for formula in ("sold ~ area + factor(year)", "price ~ area * sold"):
        for route in ("fit", "report.html"):
            page = ask(client, route, table, formula=formula).text
            for statistic in lw.fit(homes, formula=formula).anova["statistic"].to_pylist():
                assert f"<td>{number(statistic)}</td>" in page


def test_a_newer_job_stops_the_running_and_the_waiting_ones():
    started, release = threading.Event(), threading.Event()

    def slow():
        started.set()
        release.wait()
        report_progress("Solving", 1, 2)

    async def scenario(worker):
        jobs = [asyncio.create_task(worker.run(slow, latest_only=True))]
        await asyncio.to_thread(started.wait)
        for answer, latest_only in (("stale", True), ("download", False), ("newest", True)):
            jobs.append(asyncio.create_task(worker.run(answer.upper, latest_only=latest_only)))
        await asyncio.sleep(0)
        release.set()
        return await asyncio.gather(*jobs, return_exceptions=True)

    running, waiting, *finished = asyncio.run(scenario(Worker()))
    assert (type(running), type(waiting), finished) == (Stopped, Stopped, ["DOWNLOAD", "NEWEST"])


def test_a_busy_port_or_missing_data_is_an_input_error(client, tmp_path):
    with pytest.raises(lw.InputError, match="Cannot listen on port"):
        serve(None, client.base_url.port, open_browser=False)
    with pytest.raises(lw.InputError, match="There is no file"):
        serve(str(tmp_path / "absent.csv"), 0, open_browser=False)
