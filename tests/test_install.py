"""The installed package does its jobs away from the checkout."""

import json
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import httpx
import pytest
from conftest import unavailable

ROOT = Path(__file__).parent.parent


def run(*command, **how):
    return subprocess.run(command, check=True, capture_output=True, text=True, **how).stdout


def does_every_job(environment, folder):
    def leastwise(words):
        return run(environment / "bin" / "leastwise", *words.split(), cwd=folder)

    place = run(
        environment / "bin" / "python",
        "-c",
        "import leastwise; print(leastwise.__file__)",
        cwd=folder,
    )
    assert place.startswith(str(environment))
    leastwise("fit example:abalone --target rings --save model.json --report report.html")
    assert "Weights along λ" in (folder / "report.html").read_text()
    assert json.loads(leastwise("score model.json example:abalone --json"))["scores"]["r2"] > 0.5
    assert leastwise("export model.json --to sql").startswith("SELECT")
    command = [environment / "bin" / "leastwise", "serve", "model.json", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as server:
        try:
            url = re.search(r"http\S+", server.stdout.readline())[0]
            with httpx.Client(base_url=url, trust_env=False) as client:
                assert "Drop a table" in client.get("").text
                for path in (ROOT / "src/leastwise/present/static").iterdir():
                    assert client.get(f"static/{path.name}").status_code == 200
                assert "rings" in client.post("resume", json={}).json()["saved"]["pane"]["html"]
        finally:
            server.terminate()


def test_from_a_wheel(tmp_path):
    """It borrows our libraries, so that nothing is fetched."""
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    [wheel], python = tmp_path.glob("*.whl"), environment / "bin" / "python"
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-compile",
        wheel,
    )
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    does_every_job(environment, tmp_path)


@pytest.mark.long
def test_from_a_git_address_with_only_its_declared_libraries(tmp_path):
    if not (ROOT / ".git").exists():
        unavailable("this is not a git checkout")
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", environment)
    run(environment / "bin" / "pip", "install", f"git+{ROOT.as_uri()}")
    does_every_job(environment, tmp_path)
