"""The wheel holds the whole product under one name, and runs outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The unpacked wheel. It is built from a copy, since setuptools writes beside the sources."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in ("sdrbinary", "r_compat"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    return site


def files_under(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in paths if not {"__pycache__", "tests"}.intersection(path.parts)}


def test_the_wheel_has_one_name_and_every_file(installed):
    assert {path.name for path in installed.iterdir() if path.suffix != ".dist-info"} == {"sdrbinary"}
    expected = files_under(ROOT / "sdrbinary") | {
        "r_compat" / path for path in files_under(ROOT / "r_compat")
    }
    assert files_under(installed / "sdrbinary") == expected, "see tool.setuptools in pyproject.toml"


def test_the_wheel_runs_elsewhere(installed, tmp_path):
    code = (
        "import sdrbinary as sdr, sdrbinary.r_compat as r;"
        "print(sdr.wopg(*sdr.datasets.make_model('IV', 200, 3)[:2], d=2).d, end='|');"
        "print(sdr.__file__, r.R_PACKAGE, sep='|')"
    )
    settings = os.environ | {"PYTHONPATH": str(installed)}
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=settings, text=True)
    d, *paths = output.strip().split("|")
    assert d == "2"
    assert all(Path(path).is_relative_to(installed) for path in paths)


def test_the_r_package_has_the_same_version(installed):
    version = next(installed.glob("*.dist-info")).stem.removeprefix("sdrbinary-")
    assert f"Version: {version}\n" in (ROOT / "r_compat/sdrbinary/DESCRIPTION").read_text()
