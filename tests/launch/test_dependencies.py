"""Every package that the project imports is declared in pyproject.toml."""

import ast
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

from jupyter_client.manager import KernelManager
from jupyter_server.services.kernels.kernelmanager import MappingKernelManager

from rnn_teach.coursework.notebooks import kernel

PROJECT = Path(__file__).parents[2]
DECLARED = tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = DECLARED["optional-dependencies"]
PACKAGE_OF = {"PIL": "pillow", "zmq": "pyzmq", "google": "protobuf", "mpl_toolkits": "matplotlib"}
# Imported only once the user has asked for what their extra gives.
OPTIONAL = {"jax": "jax", "keras": "keras", "pandas": "tables", "torch": "torch"}
OPTIONAL |= {"onnx": "onnx", "protobuf": "onnx"}


def names(requirements):
    return {re.match(r"[\w-]+", requirement)[0].lower() for requirement in requirements}


def source_of(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".py":
        return text
    cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    return re.sub(r"(?m)^[%!]", "#", "\n".join("".join(cell["source"]) for cell in cells))


def imported(*patterns):
    """The packages that the matching files import, apart from Python's and the project's own."""
    files = [path for pattern in patterns for path in PROJECT.glob(pattern)]
    modules = set()
    for node in (node for path in files for node in ast.walk(ast.parse(source_of(path)))):
        match node:
            case ast.Import(aliases):
                modules |= {alias.name for alias in aliases}
            case ast.ImportFrom(module, level=0):
                modules.add(module)
            case ast.Call(
                ast.Attribute(attr="import_module" | "importorskip"), [ast.Constant(name)]
            ):
                modules.add(name)
    own = {"rnn_teach", "rnn_widgets", "start", *sys.stdlib_module_names}
    if not patterns[0].startswith("rnn_teach"):  # scripts and tests import their neighbours
        own |= {path.stem for path in files}
    tops = {module.split(".")[0] for module in modules} - own
    return {PACKAGE_OF.get(top, top).lower().replace("_", "-") for top in tops}


def test_the_product_imports_only_what_it_declares():
    found = imported("rnn_teach/**/*.py", "widgets/**/*.py", "lessons/*.ipynb", "start.py")
    assert {"numpy", "pillow", "torch"} <= found
    assert found - OPTIONAL.keys() <= names(DECLARED["dependencies"])
    assert all(name in names(EXTRAS[extra]) for name, extra in OPTIONAL.items())


def test_tests_and_scripts_import_only_what_some_extra_declares():
    found = imported("tests/**/*.py", "benchmarks/*.py", "docs/*.py")
    assert {"hypothesis", "onnxruntime"} <= found
    assert found <= names(DECLARED["dependencies"]).union(*map(names, EXTRAS.values()))


def test_no_optional_package_is_imported_with_the_library():
    code = "import sys, rnn_teach, rnn_widgets; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not set(loaded) & (OPTIONAL.keys() - {"jax"})


def test_the_installed_releases_encrypt_what_a_kernel_sends(tmp_path, request):
    assert MappingKernelManager.class_traits()["transport_encryption"]
    manager = KernelManager(
        kernel_spec_manager=kernel.OwnKernelOnly(),
        transport_encryption=kernel.ENCRYPTION,
        connection_file=str(tmp_path / "kernel.json"),
    )
    manager.start_kernel()
    request.addfinalizer(lambda: manager.shutdown_kernel(now=True))
    client = manager.client()
    client.start_channels()
    request.addfinalizer(client.stop_channels)
    client.wait_for_ready(60)
    question = {"curve": "get_ipython().kernel.parent.shell_socket.curve_server"}
    reply = client.execute("", user_expressions=question, reply=True, timeout=60)
    assert reply["content"]["user_expressions"]["curve"]["data"]["text/plain"] == "1"
