"""help() is the manual: every public name is described, its examples run, and docs/api.md follows it."""

import doctest
import importlib
import inspect
import pkgutil
from typing import Protocol

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import sdrbinary as sdr
from docs import write_api
from docs.write_api import described, functions, members, parsed, results


def lacking(function):
    """What the docstring of a function, or of a class that users call, leaves out or invents."""
    doc, signature = parsed(function), inspect.signature(function)
    names, listed = set(signature.parameters) - {"self"}, set(described(doc["Parameters"]))
    faults = [f"Parameters {sorted(names ^ listed)}"] * (names != listed)
    returns = inspect.isroutine(function) and signature.return_annotation not in (None, "None")
    return faults + ["Returns"] * (returns and not doc["Returns"])


def test_every_public_function_lists_its_parameters_and_what_it_returns():
    every = {**functions(), "WOPG": sdr.WOPG}
    assert {"wopg", "datasets.make_model"} <= every.keys()
    never_called = {
        name for name, each in every.items() if {Warning, Protocol} & set(getattr(each, "__mro__", ()))
    }
    faults = {
        name: ["no docstring"] * (not each.__doc__) + ([] if name in never_called else lacking(each))
        for name, each in every.items()
    }
    assert not any(faults.values()), "\n".join(f"{name}: {each}" for name, each in faults.items() if each)


def test_all_that_completion_shows_on_a_result_is_described():
    found = {f"{type(each).__name__}.{name}": rest for each in results() for name, *rest in members(each)}
    assert {"Results.predict", "Results.loadings", "Validation.dimensions"} <= found.keys()
    faults = {
        name: ["no docstring"] * (not summary) + (lacking(function) if function else [])
        for name, (function, summary) in found.items()
    }
    assert not any(faults.values()), "\n".join(f"{name}: {each}" for name, each in faults.items() if each)


def test_a_docstring_that_leaves_out_a_parameter_is_found():
    def halved(x: float) -> float:
        """Half of a number."""

    assert lacking(halved) == ["Parameters ['x']", "Returns"]


def examples():
    names = (each.name for each in pkgutil.walk_packages(sdr.__path__, "sdrbinary."))
    # Reading the source first spares importing Numba and R for modules without examples.
    for name in names:
        with open(importlib.util.find_spec(name).origin, encoding="utf-8") as source:
            if ">>>" in source.read():
                yield name


@pytest.mark.parametrize("module", list(examples()))
def test_the_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope, flags = {"sdr": sdr, "np": np, "pd": pd}, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    outcome = doctest.testmod(importlib.import_module(module), globs=scope, optionflags=flags)
    plt.close("all")
    assert outcome.attempted and not outcome.failed


def test_the_reference_is_that_of_the_docstrings():
    assert write_api.PAGE.read_text(encoding="utf-8") == write_api.page(), "Run: python docs/write_api.py"
