"""Release 0.3.0, unpacked from this repository's history, to run beside today's code."""

import atexit
import io
import shutil
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path

COMMIT = "5b31bff"


@cache
def unpacked() -> Path:
    """A folder from which ``import sdrbinary`` gives the release."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=Path(__file__).parent.parent)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    shutil.copytree(folder / "r_compat", folder / "sdrbinary" / "r_compat")
    return folder
