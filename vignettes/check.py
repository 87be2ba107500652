"""Run the Python blocks of Markdown pages, and compare what they print with what the pages show.

    python vignettes/check.py [--update] [--slow] [page.md ...]

The blocks of a page share one namespace, and run in an empty temporary folder. Directly after a `python`
block come a `text` block with its output, if it prints anything, and then an image for each figure that it
draws. `--update` rewrites both. Three comments change what runs:

    <!-- not run: the reason -->       on the line before a block, skips it
    <!-- slow -->                      on the line before a block, runs it only under --update or --slow
    <!-- needs: SDRBINARY_DATA -->     anywhere, skips the page if that environment variable is not set
"""

import argparse
import contextlib
import difflib
import io
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
_BLOCK = re.compile(
    r"(?P<comment>^<!-- (?P<mark>not run|slow)\b.*-->\n+)?"
    r"^(?P<source>```python\n(?P<code>(?:.*\n)*?)```\n)"
    r"(?:\n```text\n(?P<output>(?:.*\n)*?)```\n)?"
    r"(?P<images>(?:\n!\[.*\]\(.*\)\n)*)",
    re.MULTILINE,
)
_DECIMAL = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?|-?\d+e[-+]?\d+)")


def pages() -> list[Path]:
    """The README, and every vignette and docs page with Python in it."""
    every = [ROOT / "README.md", *sorted(ROOT.glob("vignettes/*.md")), *sorted(ROOT.glob("docs/*.md"))]
    return [page for page in every if _BLOCK.search(page.read_text(encoding="utf-8"))]


def unmet_needs(page: Path) -> list[str]:
    needs = re.findall(r"<!-- needs: (\w+) -->", page.read_text(encoding="utf-8"))
    return [name for name in needs if not os.environ.get(name)]


def agree(shown: str, printed: str) -> bool:
    """Words and whole numbers must match. Decimals may differ by 2 in the last digit, or by 0.5%."""
    first, second = _DECIMAL.split(shown), _DECIMAL.split(printed)
    if len(first) != len(second):
        return False
    for a, b in zip(map(Decimal, first[1::2]), map(Decimal, second[1::2]), strict=True):
        last_digit = Decimal(1).scaleb(min(int(a.as_tuple().exponent), int(b.as_tuple().exponent)))
        if abs(a - b) > max(2 * last_digit, abs(a) / 200):
            return False
    return [part.split() for part in first[::2]] == [part.split() for part in second[::2]]


@contextlib.contextmanager
def _scratch_folder() -> Iterator[None]:
    before = os.getcwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(before)


def _printed_by(code: str, place: str, namespace: dict[str, Any]) -> str:
    """The output of a block, with its warnings where a user would see them."""
    stream = io.StringIO()

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        print(f"{category.__name__}: {message}")

    with contextlib.redirect_stdout(stream), warnings.catch_warnings():
        warnings.filterwarnings("always", category=UserWarning)
        warnings.filterwarnings("ignore", message="FigureCanvasAgg is non-interactive")
        warnings.showwarning = show
        exec(compile(code, place, "exec"), namespace)
    return "".join(line.rstrip() + "\n" for line in stream.getvalue().splitlines())


def check_page(page: Path, update: bool = False, slow: bool = False) -> list[str]:
    """The differences between a page and what its code does."""
    import matplotlib

    matplotlib.use("Agg")
    import matplotlib.pyplot as plt

    page, problems = page.resolve(), []
    text = page.read_text(encoding="utf-8")
    namespace: dict[str, Any] = {"__name__": "__main__"}

    def visit(block: re.Match[str]) -> str:
        if block["mark"] == "not run" or (block["mark"] == "slow" and not (update or slow)):
            return block[0]
        line = text.count("\n", 0, block.start()) + 1
        place, shown = f"{page.name}:{line}", block["output"] or ""
        printed = _printed_by(block["code"], place, namespace)
        if not update and not agree(shown, printed):
            changes = difflib.unified_diff(
                shown.splitlines(), printed.splitlines(), "shown", "printed", lineterm=""
            )
            problems.append("\n".join([f"{place} prints something else:", *changes]))
        images, figures = re.findall(r"\]\((.*)\)", block["images"]), plt.get_fignums()
        if images and len(images) != len(figures):
            problems.append(f"{place} draws {len(figures)} figures, and shows {len(images)}.")
        for image, number in zip(images, figures, strict=False):
            file = page.parent / image
            if update:
                file.parent.mkdir(exist_ok=True)
                plt.figure(number).savefig(file, dpi=110, metadata={"Software": None})
            elif not file.is_file():
                problems.append(f"{place} shows {image}, which does not exist.")
        plt.close("all")
        output = f"\n```text\n{printed}```\n" if printed else ""
        return (block["comment"] or "") + block["source"] + output + block["images"]

    plt.close("all")
    with _scratch_folder():
        rewritten = _BLOCK.sub(visit, text)
    if update and rewritten != text:
        page.write_text(rewritten, encoding="utf-8")
    return problems


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pages", nargs="*", type=Path, help="by default the README, vignettes and docs")
    parser.add_argument("--update", action="store_true", help="rewrite the outputs and the figures")
    parser.add_argument("--slow", action="store_true", help="check the slow blocks too")
    arguments = parser.parse_args()
    sys.path.insert(0, str(ROOT))  # for reference/
    failed = False
    for page in arguments.pages or pages():
        if needs := unmet_needs(page):
            print(f"{page.name}: skipped, because {', '.join(needs)} is not set")
            continue
        problems = check_page(page, arguments.update, arguments.slow)
        print(*problems, f"{page.name}: {'FAILED' if problems else 'ok'}", sep="\n", flush=True)
        failed |= bool(problems)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
