"""Formulas, parsed by formulaic. This module is imported only for those that go beyond ``y ~ .``."""

import ast
import keyword
import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.transforms import TRANSFORMS

from sdrbinary.core.limits import check_size
from sdrbinary.core.wording import not_a_column
from sdrbinary.design.expressions import Expression, portable
from sdrbinary.design.response import CENSORED
from sdrbinary.design.table import Source, Term, columns_read

_STRING = r"'(?:\\.|[^'\\])*'" + r'|"(?:\\.|[^"\\])*"'
_QUOTED = re.compile(rf"`(?P<name>[^`]*)`|(?<![\w.])Q\(\s*(?P<literal>{_STRING})\s*\)|{_STRING}")
_LITERAL = re.compile(r"""[\d.]+(e\d*)?$|['"]""")
_ALIAS = re.compile(r"_column_\d+_")
_DOT_PRODUCT = re.compile(r"\(?\s*(?<![\w`)])\.\s*\)?\s*(?:(?:\*\*|\^)\s*(\d+)|[*:]\s*\.(?!\w))")
_RANDOM_EFFECT = re.compile(r"(?<![\w\])])\([^()|]*\|\|?\s*(\w+)[^()]*\)")
_CLUSTER = "For rows that are not independent, pass cluster={!r}."
_MEANT = {
    **dict.fromkeys(("cluster", "frailty", "Error"), _CLUSTER),
    "strata": (
        "For a survey's sampling strata, pass strata={!r}. Matched sets need conditional logistic "
        "regression, such as statsmodels' ConditionalLogit, which this package does not fit."
    ),
    "weights": "Pass weights={!r}.",
}
"""Other packages' notation, and the option that does its work here."""


class FormulaReader:
    """Turns the text of formulas into terms of one table's columns."""

    def __init__(self, columns: Sequence[Hashable], context: Mapping[str, Any]) -> None:
        self.columns, self.context = {str(name): name for name in columns}, context
        self.names: dict[str, str] = {}
        self.aliases: dict[str, str] = {}

    def _alias(self, name: str) -> str:
        """formulaic's own stand-ins for awkward names collide, and leave out Python's keywords."""
        if name.isidentifier() and name.isascii() and not keyword.iskeyword(name):
            return name
        alias = self.aliases.setdefault(name, f"_column_{len(self.aliases)}_")
        self.names[alias] = name
        return alias

    def _code(self, text: str) -> str:
        def unquoted(match: re.Match[str]) -> str:
            name = ast.literal_eval(match["literal"]) if match["literal"] else match["name"]
            return match[0] if name is None else self._alias(name)

        # Python would read MCP.1 as an attribute and µg as μg, so such names need no backticks either.
        def replaced(match: re.Match[str]) -> str:
            return (
                self._alias(match[0])
                if match[0] in self.columns and not _LITERAL.match(match[0])
                else match[0]
            )

        code = _QUOTED.sub(unquoted, text)
        for name in (r"\w[\w.]*", r"\w+"):
            code = re.sub(rf"(?:{_STRING})|(?<![\w.]){name}", replaced, code)
        return code

    def _text(self, code: str) -> str:
        def spelt(match: re.Match[str]) -> str:
            name = self.names.get(match[0], match[0])
            return name if name.isidentifier() and not keyword.iskeyword(name) else f"`{name}`"

        return _ALIAS.sub(spelt, code)

    @contextmanager
    def _explained(self, text: str) -> Iterator[None]:
        try:
            yield
        except (FormulaicError, SyntaxError) as error:
            plain = self._text(re.sub(r"\x1b\[[\d;]*m", "", str(error)))
            raise ValueError(f"The formula {text!r} cannot be used. {plain}") from error

    def _absent(self, name: str) -> ValueError:
        return ValueError(
            f"The formula names {not_a_column(name, self.columns)} Put backticks around a name that has "
            "spaces or symbols."
        )

    def _column(self, code: str) -> Source:
        name = self.names.get(code, code)
        if name not in self.columns:
            raise self._absent(name)
        return Source(self.columns[name])

    def _computed(self, code: str) -> Source:
        tree = ast.parse(code.strip(), mode="eval").body
        if isinstance(tree, ast.Name):
            return self._column(tree.id)
        text = self._text(code)
        match tree:
            case ast.Call(ast.Name(function), [first, *_]):
                if function in _MEANT and not callable(self.context.get(function)):
                    meant = _MEANT[function].format(self._text(ast.unparse(first)).strip("`"))
                    raise ValueError(f"The formula holds {text!r}, which is no predictor. {meant}")
        called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
        nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
        values = {node.id: self.names.get(node.id, node.id) for node in nodes if node not in called}
        columns = {alias: self.columns[name] for alias, name in values.items() if name in self.columns}
        unknown = [
            name
            for alias, name in values.items()
            if alias not in columns and alias not in self.context and alias not in TRANSFORMS
        ]
        if not columns or any(name in self.aliases for name in unknown):
            raise self._absent((unknown or list(values.values()) or [text])[0])
        outside = {node.id for node in nodes if node in called or node.id not in columns}
        scope = {name: self.context[name] for name in outside if name in self.context}
        return Source(text, Expression(text, ast.unparse(tree), columns, portable(scope)))

    def response(self, text: str) -> Source:
        if re.match(r"(\w+(\.|::))?Surv(\.\w+)?\s*\(", text):
            raise ValueError(CENSORED)
        try:
            source = self._computed(code := self._code(text.removeprefix("{").removesuffix("}")))
        except SyntaxError:
            raise self._absent(text) from None
        match ast.parse(code.strip(), mode="eval").body:
            case ast.BinOp(op=ast.Add()) if not text.startswith("{"):
                raise ValueError(
                    f"The response must be one column; got {text!r}. For counts of events and of others, "
                    "give each count a row and pass weights. For a sum, write I(...)."
                )
        return source

    def _offset(self, code: str) -> Source | None:
        match ast.parse(code.strip(), mode="eval").body:
            case ast.Call(ast.Name("offset"), [inner], []):
                return self._computed(ast.unparse(inner))
        return None

    def terms(self, text: str, dot: Sequence[Hashable] = ()) -> tuple[list[Term], list[Source]]:
        """The terms and the offsets of a right side."""
        code = self._code(text)
        for match in _DOT_PRODUCT.finditer(code):  # refused before the terms are spelled out
            check_size(0, math.comb(len(dot), min(int(match[1] or 2), len(dot) // 2)))
        with self._explained(text):
            tokens = [(t.kind and t.kind.value, t.token) for t in DefaultFormulaParser().get_tokens(code)]
            has_bar = any(kind == "operator" and "|" in token for kind, token in tokens)
            if has_bar and (effect := _RANDOM_EFFECT.search(code)):
                meant = _CLUSTER.format(self.names.get(effect[1], effect[1]))
                raise ValueError(f"The formula holds {self._text(effect[0])!r}, a random effect. {meant}")
            # Every name is looked up here, since one that is subtracted leaves no trace in the terms.
            sources = {
                token: self._column(token) for kind, token in tokens if kind == "name" and token != "."
            }
            for (_, before), (kind, token) in pairwise(tokens):
                if before.endswith("-") and kind == "value" and token != "1":
                    raise ValueError(
                        f"The formula subtracts {token}, a constant. Put backticks around a name."
                    )
            computed = Counter(token for kind, token in tokens if kind == "python")
            offsets = {token: offset for token in computed if (offset := self._offset(token))}
            sources |= {token: self._computed(token) for token in computed if token not in offsets}
            taken = set(columns_read(offsets.values()))
            available = {self._alias(str(name)): Source(name) for name in dot if name not in taken}
            parsed = Formula(code, _context={"__formulaic_variables_available__": list(available)})
        if not isinstance(parsed, SimpleFormula):
            raise ValueError(f"The right side of a formula must be a single sum of terms; got {text!r}.")
        products = [term.factors for term in parsed if term.degree > 0]
        present = {factor.expr for factors in products for factor in factors}
        for token in (token for token, times in computed.items() if times == 1 and token not in present):
            raise ValueError(f"The formula subtracts {self._text(token)!r}, which is not one of its terms.")
        if any(len(factors) > 1 and factor.expr in offsets for factors in products for factor in factors):
            raise ValueError(f"An offset must be a term by itself; got {text!r}.")
        sources |= available
        terms = [self._term(factors, sources) for factors in products if factors[0].expr not in offsets]
        return terms, [offset for token, offset in offsets.items() if token in present]

    def _term(self, factors: Sequence[Any], sources: Mapping[str, Source]) -> Term:
        numbers = [factor.expr for factor in factors if factor.eval_method.value == "literal"]
        parts = tuple(sources[factor.expr] for factor in factors if factor.expr not in numbers)
        labels = [factor.expr if factor.expr in numbers else sources[factor.expr].label for factor in factors]
        label = labels[0] if len(labels) == 1 else ":".join(map(str, labels))
        return Term(label, parts, math.prod(map(float, numbers)))
