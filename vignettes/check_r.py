"""Run the R blocks of the vignette for R users, and compare what they print with what it shows.

    python vignettes/check_r.py [--update]

The page has the format that check.py describes, with `r` blocks. They run in one R session, against the R
package of this checkout and this interpreter.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from sdrbinary.r_compat import R_PACKAGE

PAGE = Path(__file__).resolve().with_name("r-users.md")
_BLOCK = re.compile(
    r"^(?P<source>```r\n(?P<code>(?:.*\n)*?)```\n)"
    r"(?:\n```text\n(?P<output>(?:.*\n)*?)```\n)?"
    r"(?P<image>\n!\[.*\]\((?P<file>.*)\)\n)?",
    re.MULTILINE,
)
_RUNNER = """
for (block in commandArgs(TRUE)) {
  png(paste0(block, ".png"), 1000, 480, res = 110)
  capture.output(source(block, print.eval = TRUE, encoding = "UTF-8"), file = paste0(block, ".txt"))
  dev.off()
}
"""


def run_r(
    *command: str | Path, folder: Path, library: Path, python: str = sys.executable, **extra: str
) -> str:
    """The output of ``R`` or ``Rscript``, with `library` first on its path. A failure raises."""
    libraries = os.pathsep.join(filter(None, [str(library), os.environ.get("R_LIBS")]))
    settings = {"R_LIBS": libraries, "RETICULATE_PYTHON": python, "LC_ALL": "C.UTF-8", **extra}
    done = subprocess.run(
        command, cwd=folder, env=os.environ | settings, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    output = done.stdout.decode(errors="replace")
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{output}")
    return output


def install_r_package(library: Path) -> None:
    run_r("R", "CMD", "INSTALL", "--no-docs", "-l", library, R_PACKAGE, folder=library, library=library)


def check_r_page(folder: Path, library: Path, update: bool = False) -> list[str]:
    """The differences between the page and what its code does."""
    from vignettes.check import agree

    text, problems = PAGE.read_text(encoding="utf-8"), []
    scripts = {block.start(): folder / f"{block.start()}.R" for block in _BLOCK.finditer(text)}
    for block in _BLOCK.finditer(text):
        scripts[block.start()].write_text(block["code"], encoding="utf-8")
    (folder / "run.R").write_text(_RUNNER)
    run_r("Rscript", "run.R", *scripts.values(), folder=folder, library=library)

    def visit(block: re.Match[str]) -> str:
        script = scripts[block.start()]
        lines = Path(f"{script}.txt").read_text(encoding="utf-8").splitlines()
        printed = "".join(line.rstrip() + "\n" for line in lines)
        if not update and not agree(block["output"] or "", printed):
            problems.append(f"{block['code']}prints something else:\n{printed}")
        if block["image"]:
            figure = Path(f"{script}.png").read_bytes()
            if update:
                (PAGE.parent / block["file"]).write_bytes(figure)
        return block["source"] + (f"\n```text\n{printed}```\n" if printed else "") + (block["image"] or "")

    rewritten = _BLOCK.sub(visit, text)
    if update:
        PAGE.write_text(rewritten, encoding="utf-8")
    return problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true", help="rewrite the outputs and the figures")
    update = parser.parse_args().update
    sys.path.insert(0, str(PAGE.parent.parent))
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as library:
        install_r_package(Path(library))
        problems = check_r_page(Path(folder), Path(library), update)
    print(*problems, f"{PAGE.name}: {'FAILED' if problems else 'ok'}", sep="\n")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
