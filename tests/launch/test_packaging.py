import re
import tomllib
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from rnn_teach.coursework.notebooks.files import lesson_files

PROJECT = Path(__file__).parents[2]


def test_conda_is_asked_for_what_pip_is():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    conda = (PROJECT / "environment.yml").read_text(encoding="utf-8")
    asked = re.findall(r"- (\S+>=\S+)", conda.replace("-base", "").replace("_", "-"))
    assert sorted(asked) == sorted(
        [*project["dependencies"], "python" + project["requires-python"]]
    )


def test_the_wheel_has_the_lessons_and_every_file_of_both_packages(tmp_path):
    (wheel,) = WheelBuilder(str(PROJECT)).build(directory=str(tmp_path), versions=["standard"])
    expected = {f"rnn_teach/lessons/{path.name}" for path in lesson_files()}
    assert expected
    expected |= {"rnn_teach/lessons/START_HERE.md", "rnn_teach/cli/lab_settings/overrides.json"}
    expected |= {f"rnn_teach/docs/{path.name}" for path in PROJECT.glob("docs/*.md")}
    for package in [PROJECT / "rnn_teach", PROJECT / "widgets/rnn_widgets"]:
        files = [path for path in package.rglob("*.*") if path.suffix in (".py", ".js", ".css")]
        expected |= {path.relative_to(package.parent).as_posix() for path in files}
    with zipfile.ZipFile(wheel) as archive:
        assert expected <= set(archive.namelist())
