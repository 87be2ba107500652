"""Write docs/api.md from the docstrings: python docs/write_api.py"""

import inspect
import re
import tempfile
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from numpydoc.docscrape import NumpyDocString

import sdrbinary as sdr

PAGE = Path(__file__).with_name("api.md")
HEAD = """# API reference

<!-- Written from the docstrings by `python docs/write_api.py`. -->

`help()` gives each entry in full. Bad data and bad option values raise `ValueError`, an unknown option
`TypeError`, and a table past a [size limit](inputs.md#size-limits) `MemoryError`.
"""
_IN_FULL = ("wopg", "compare")
"""The functions whose options are listed. The others mostly refer to these."""


def functions() -> dict[str, Any]:
    """All that `sdrbinary` and its public modules offer to call, other than the classes of results."""
    found = {name: getattr(sdr, name) for name in sdr.__all__}
    for module in (sdr.datasets, sdr.losses):
        names = getattr(module, "__all__", [name for name in vars(module) if not name.startswith("_")])
        own = (name for name in names if getattr(getattr(module, name), "__module__", "") == module.__name__)
        found |= {f"{module.__name__.split('.')[-1]}.{name}": getattr(module, name) for name in own}
    classes = set(map(type, results()))
    return {name: each for name, each in found.items() if callable(each) and each not in classes}


@cache
def results() -> list[Any]:
    """One of each kind of object that a user gets."""
    y, X, _ = sdr.datasets.make_model("I", n=150, p=3)
    fit, paper = sdr.wopg(y, X), sdr.sir(y, X, d=1)
    with tempfile.TemporaryDirectory() as folder:
        fit.save(path := Path(folder, "fit.json"))
        loaded = sdr.load(path)
    return [
        fit,
        loaded,
        sdr.pool([fit, fit]),
        sdr.WOPG().fit(X, y),
        fit.validate(data=X, y=y),
        sdr.compare(y, X, methods="sir", n_splits=2),
        fit.get_prediction(),
        fit.get_margeff(),
        fit.equation(),
        fit.stability(2),
        paper.ladle(10),
        paper.bootstrap(10),
    ]


def parsed(item: Any) -> NumpyDocString:
    return NumpyDocString(inspect.getdoc(item) or "")


def described(entries: list[Any]) -> dict[str, str]:
    """By name, from a section whose entries may each name several."""
    pairs = ((entry.name or entry.type, " ".join(entry.desc)) for entry in entries)
    return {name.strip("* "): text for names, text in pairs for name in names.split(",")}


def members(result: Any) -> Iterator[tuple[str, Any, str]]:
    """What completion shows, but for other libraries' part: the name, any function, and the summary."""
    kinds = [kind for kind in type(result).__mro__ if kind.__module__.startswith("sdrbinary")]
    attributes = {k: v for kind in kinds[::-1] for k, v in described(parsed(kind)["Attributes"]).items()}
    parameters = described(parsed(type(result))["Parameters"])  # scikit-learn keeps them as attributes
    for name in dir(result):
        own = next((vars(kind)[name] for kind in kinds if name in vars(kind)), None)
        is_own = own is not None or name in getattr(result, "__dict__", ())
        if name.startswith("_") or not is_own or name in parameters or name.endswith("_request"):
            continue
        if name in attributes or not hasattr(own, "__get__"):
            yield name, None, attributes.get(name, "")
        else:
            member = getattr(type(result), name)
            yield name, member if inspect.isroutine(own) and callable(member) else None, _summary(member)


def _summary(item: Any) -> str:
    return " ".join(parsed(item)["Summary"])


def _call(name: str, function: Any) -> str:
    """With the positional arguments alone."""
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    names = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    return f"`{name}({', '.join(names + ['…'] * (len(names) < len(parameters)))})`"


def _table(header: list[str], rows: list[list[str]]) -> str:
    cells = ([cell.replace("``", "`").replace("|", r"\|") for cell in row] for row in (header, *rows))
    first, *rest = (f"|{'|'.join(row)}|" for row in cells)
    return "\n".join([first, "|---" * len(header) + "|", *rest])


def _options(name: str, function: Any) -> str:
    doc, parameters, rows, shared = parsed(function), inspect.signature(function).parameters, [], []
    for entry in doc["Parameters"]:
        names = (entry.name or entry.type).split(", ")
        default = parameters[names[0]].default
        shown = f"`{default!r}`" if len(names) == 1 and default not in (None, inspect.Parameter.empty) else ""
        choices = "".join(f"{each}. " for each in re.findall(r"\{(.*)\}", entry.type))
        if entry.desc == ["As for `wopg`."]:
            shared += names
            continue
        rows.append([", ".join(f"`{each}`" for each in names), shown, choices + " ".join(entry.desc)])
    text = " ".join([_summary(function), *doc["Extended Summary"]]).replace("``", "`")
    text += f" As for `wopg`: {', '.join(f'`{each}`' for each in shared)}." * bool(shared)
    return f"## `{name}`\n\n{text}\n\n{_table(['argument', 'default', 'meaning'], rows)}"


def _result(result: Any) -> str:
    """A fit's members are described. Other results name theirs, less those that they share with a fit."""
    is_like_fit = isinstance(result, sdr.LoadedFit | sdr.Pooled)
    of_fit = {name for name, *_ in members(results()[0])} if is_like_fit else set()
    shown = [
        (f"`{name}`" if function is None else _call(name, function), _first_sentence(summary))
        for name, function, summary in members(result)
        if name not in of_fit
    ]
    parts = [f"## {type(result).__name__}", _summary(type(result)).replace("``", "`")]
    if result is results()[0]:
        synonyms = groupby(shown, key=lambda entry: entry[1])
        rows = [[", ".join(name for name, _ in entries), summary] for summary, entries in synonyms]
        parts.append(_table(["name", "is"], rows))
    elif shown:
        parts.append(", ".join(name for name, _ in shown))
    return "\n\n".join(parts)


def _first_sentence(text: str) -> str:
    """With the rest, if it says too little alone."""
    first = re.split(r"(?<=[^\s.]\.)(?<!al\.) (?=[A-Z`])", text)[0]
    return first if len(first.split()) > 3 else text


def _with_own_options(function: Any) -> str:
    """An estimator's summary, and the options that `wopg` does not describe."""
    options = described(parsed(function)["Parameters"]) if function.__module__ == sdr.wopg.__module__ else {}
    own = (f"`{name}`: {text}" for name, text in options.items() if not text.startswith("As for"))
    return " ".join([_first_sentence(_summary(function)), *own])


def page() -> str:
    every = functions()
    others = [
        [_call(name, each) if inspect.isfunction(each) else f"`{name}`", _with_own_options(each)]
        for name, each in every.items()
        if name not in _IN_FULL
    ]
    sections = [_options(name, every[name]) for name in _IN_FULL]
    sections.append(f"## Other names\n\n{_table(['name', 'is'], others)}")
    return "\n".join([HEAD, "\n\n".join(sections + list(map(_result, results()))), ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
