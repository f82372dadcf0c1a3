"""Running a command under bubblewrap, with no network and none of the instructor's files."""

import importlib.util
import os
import shutil
import site
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from rnn_teach.coursework.errors import CourseworkError

# Programs and libraries. The rest of /usr and /etc may hold anything.
SYSTEM = (
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/lib"),
    *("/usr/share/zoneinfo", "/etc/alternatives", "/etc/ld.so.cache", "/nix/store"),
)
NO_SANDBOX = """Grading runs the code in the notebooks, and there is no sandbox to run it in: {why}
On Linux, install bubblewrap (sudo apt install bubblewrap). On Windows, grade in WSL 2, and on
macOS in a Linux virtual machine.
If the notebooks are your own, or this is a throwaway machine, add --trust."""


class Sandbox:
    def __init__(self, program: str) -> None:
        self._program = program
        self._installed = [*map(Path, SYSTEM), *python_files(), *own_packages()]

    def wrap(self, command: list[str], writable: Iterable[Path], folder: Path) -> list[str]:
        """`command`, to run in `folder`. It can write nowhere but in `writable`."""
        # Every namespace is new, the network's included, and nothing in it outlives the grader.
        options = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
        options += ["--proc", "/proc", "--dev", "/dev"]
        for inside in ("/tmp", "/dev/shm"):
            options += ["--bind", str(folder), inside]
        for kind, paths in [("--ro-bind-try", self._installed), ("--bind", writable)]:
            options += [word for path in paths for word in (kind, str(path), str(path))]
        options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(folder)]
        return [self._program, *options, *command]

    def environment(self) -> dict[str, str]:
        """None of the instructor's variables, which may hold passwords."""
        # An editable install finds its packages through their parents, which are otherwise empty.
        importable = [*(path.parent for path in own_packages()), *package_folders()]
        kept = ("RNN_TEACH_BACKEND", "LD_LIBRARY_PATH", "PYTHONHOME")
        return {name: os.environ[name] for name in kept if name in os.environ} | {
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "PYTHONPATH": os.pathsep.join(map(str, dict.fromkeys(importable))),
            "PYTHONUTF8": "1",
            "HOME": "/tmp",
            "PIP_NO_INDEX": "1",  # so that `%pip install` does not wait for a network
        }

    def refuse_to_show(self, private: Iterable[Path]) -> None:
        for path in private:
            for folder in self._installed:
                if path.resolve().is_relative_to(folder.resolve()):
                    raise CourseworkError(
                        f"{path} is inside {folder}, which submissions can read. Move it elsewhere."
                    )


def find_sandbox(scratch: Path, *, trust: bool) -> Sandbox | None:
    """A sandbox in which Python has been seen to start. None only if the code is trusted."""
    why = "bubblewrap (bwrap) is not installed."
    if program := shutil.which("bwrap"):
        sandbox = Sandbox(program)
        command = sandbox.wrap([sys.executable, "-S", "-c", ""], [scratch], scratch)
        trial = subprocess.run(command, env=sandbox.environment(), capture_output=True)
        if trial.returncode == 0:
            return sandbox
        why = f"bubblewrap is installed, but fails.\n{trial.stderr.decode(errors='replace')[-300:]}"
    if trust:
        return None
    raise CourseworkError(NO_SANDBOX.format(why=why.strip()))


def python_files() -> list[Path]:
    """The interpreter and its packages, but not its whole prefix, which may hold anything."""
    links = [Path(sys.executable)]
    while links[-1].is_symlink():
        links.append(Path(os.path.normpath(links[-1].parent / links[-1].readlink())))
    prefixes = {Path(sys.prefix), Path(sys.base_prefix), Path(sys.base_prefix).resolve()}
    inside = [
        prefix / name for prefix in prefixes for name in ("bin", "lib", "lib64", "pyvenv.cfg")
    ]
    folders = [*inside, Path(sysconfig.get_path("stdlib")), *package_folders()]
    return sorted({*folders, *(x for x in links if not any(map(x.is_relative_to, folders)))})


def package_folders() -> list[Path]:
    """Where pip has installed something. A project's folder on PYTHONPATH is not such a place."""
    folders = (Path(entry).absolute() for entry in sys.path if entry)
    return [f for f in folders if str(f) in site.getsitepackages() or any(f.glob("*.dist-info"))]


def own_packages() -> list[Path]:
    specs = map(importlib.util.find_spec, ("rnn_teach", "rnn_widgets"))
    return [Path(spec.origin).absolute().parent for spec in specs if spec and spec.origin]
