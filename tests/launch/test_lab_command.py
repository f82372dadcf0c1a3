"""`rnn-teach lab` as a real server, on a machine whose Jupyter settings are as bad as can be."""

import json
import os
import socket
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request

import psutil
import pytest

from rnn_teach.coursework.notebooks.files import lesson_files


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    root = tmp_path_factory.mktemp("lab")
    (root / "jupyter_server_config.py").write_text(
        "c.ServerApp.ip = '127.0.0.2'\nc.ServerApp.token = ''\nc.IdentityProvider.token = ''"
    )
    (root / "kernels/python3").mkdir(parents=True)
    (root / "kernels/python3/kernel.json").write_text(
        json.dumps({"argv": ["another-python"], "display_name": "Other", "language": "python"})
    )
    folder = root / "mes leçons"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    places = ["JUPYTER_CONFIG_DIR", "JUPYTER_PATH", "JUPYTER_RUNTIME_DIR"]
    server = psutil.Popen(
        [sys.executable, "-m", "rnn_teach.cli", "lab", folder, "--no-browser", f"--port={port}"],
        env={**os.environ, "PYTHONUTF8": "1", **dict.fromkeys(places, str(root))},
        stdout=subprocess.PIPE,
        encoding="utf-8",
    )
    try:
        address = next(line for line in server.stdout if "token=" in line).split()[-1]
        yield server, urllib.parse.urlsplit(address), folder
    finally:
        server.terminate()
        server.communicate(timeout=60)


def ask(address, path, *, token=True):
    url = address._replace(path=path, query=address.query if token else "").geturl()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, timeout=60) as response:
        return json.load(response)


def test_it_serves_the_learners_copies_and_points_at_the_start_page(lab):
    _, address, folder = lab
    names = [path.name for path in lesson_files()]
    assert sorted(path.name for path in folder.glob("*.ipynb")) == names
    served = sorted(item["name"] for item in ask(address, "/api/contents")["content"])
    assert served == [*names, "START_HERE.md", "course-manual"]
    assert address.path == "/lab/tree/START_HERE.md"
    settings = ask(address, "/lab/api/settings/@jupyterlab/docmanager-extension:plugin")
    viewers = settings["schema"]["properties"]["defaultViewers"]["default"]
    assert viewers["markdown"] == "Markdown Preview"


def test_it_listens_on_loopback_and_demands_a_token(lab):
    server, address, _ = lab
    with pytest.raises(urllib.error.HTTPError, match="403"):
        ask(address, "/api/contents", token=False)
    listening = {c.laddr.ip for c in server.net_connections() if c.status == psutil.CONN_LISTEN}
    assert listening == {"127.0.0.1"}


def test_the_kernel_is_the_python_that_has_the_course(lab):
    kernels = ask(lab[1], "/api/kernelspecs")["kernelspecs"]
    assert [kernel["spec"]["argv"][0] for kernel in kernels.values()] == [sys.executable]
