"""A page in LaTeX that pdflatex sets within the text width. It needs the booktabs package and no other."""

import re
import unicodedata

from sdrbinary.formats.page import Cells, Page, TextBlock

_MOST_LINES = 45
"""A longer grid is cut into several, since a tabular cannot break across pages."""
_WIDEST_WORD = 17
_NUMBER = re.compile(r"[-0-9.]{1,16}")
_PIECE = re.compile(r"[^\W_]{1,8}[\W_]?|.", re.DOTALL)

_MATH = {
    **{"≥": r"\geq", "≤": r"\leq", "≠": r"\neq", "≈": r"\approx", "×": r"\times", "÷": r"\div", "−": "-"},
    **{"±": r"\pm", "·": r"\cdot", "°": r"^\circ", "→": r"\to", "∞": r"\infty", "√": r"\surd", "′": "'"},
    **{"ς": r"\varsigma", "ε": r"\varepsilon", "λ": r"\lambda", "Λ": r"\Lambda", "ο": "o"},
}
_TEXT = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\`{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"},
    **{"ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ø": r"\o{}", "Ø": r"\O{}"},
    **{"ł": r"\l{}", "Ł": r"\L{}", "ı": r"\i{}", "£": r"\pounds{}", "€": "EUR", "⁄": "/"},
    **{"–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''"},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True)),
    **{character: f"${command}$" for character, command in _MATH.items()},
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)
_GREEK = "αβγδζηθικμνξπρστυφχψωΓΔΘΞΠΣΥΦΨΩ"
"""The letters whose command is their Unicode name."""


def _character(character: str) -> str:
    if character in _TEXT or character.isascii():
        return _TEXT.get(character, character)
    if character in _GREEK:
        name = unicodedata.name(character).split()[-1]
        return f"$\\{name.capitalize() if character.isupper() else name.lower()}$"
    kind, plain = unicodedata.decomposition(character), unicodedata.normalize("NFKD", character)
    if kind.startswith(("<super>", "<sub>")):
        return rf"${'^' if kind.startswith('<super>') else '_'}{{\mbox{{\tiny {escaped(plain)}}}}}$"
    if plain != character and all(mark in _ACCENTS or not unicodedata.combining(mark) for mark in plain):
        text = ""
        for part in plain:
            text = f"\\{_ACCENTS[part]}{{{text}}}" if part in _ACCENTS else text + _character(part)
        return text
    # pdflatex's own fonts have no such letter, and its code keeps two names apart.
    return rf"{{[}}U+{ord(character):04X}{{]}}\allowbreak{{}}"


def _width(text: str) -> float:
    """Roughly, in digits."""
    return sum(0.6 if c in ".,()[]-" else 1.7 if c.isupper() or c in "<%mw" else 1.0 for c in text)


def escaped(text: str) -> str:
    """Any text, in ASCII that needs no package. A word too wide for a column of names may break."""
    if _NUMBER.fullmatch(text):
        return text
    words = []
    for word in unicodedata.normalize("NFC", text).split(" "):
        pieces = _PIECE.findall(word) if _width(word) > _WIDEST_WORD else [word]
        words.append(r"\allowbreak{}".join("".join(map(_character, piece)) for piece in pieces))
    return " ".join(words)


def _paragraph(width: str) -> str:
    return rf"p{{\dimexpr {width}\relax}}"


def _ragged(text: str) -> str:
    return rf"\raggedright {escaped(text)}"


def _tabular(columns: str, lines: list[str]) -> str:
    begin = rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}{columns}@{{}}}}"
    return "\n".join([begin, r"\toprule", *lines, r"\bottomrule", r"\end{tabular*}"])


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \tabularnewline"


def _grid(rows: Cells) -> str:
    """TeX measures the numbers, and the names wrap in the width that is left."""
    widest = [max(column, key=_width) for column in zip(*rows, strict=True)][1:]
    measure = [
        rf"\settowidth{{\dimen8}}{{{''.join(map(escaped, widest))}}}",
        rf"\dimen8=\dimexpr\linewidth-\dimen8-{2 * len(widest) + 3}\tabcolsep\relax",
        r"\ifdim\dimen8>0.35\linewidth \dimen8=0.35\linewidth\fi",
    ]
    columns = r"p{\dimen8}" + "r" * len(widest)
    header, *body = (_line([_ragged(name), *map(escaped, cells)]) for name, *cells in rows)
    parts = [body[start : start + _MOST_LINES] for start in range(0, max(len(body), 1), _MOST_LINES)]
    tabulars = "\n\n".join(_tabular(columns, [header, r"\midrule", *part]) for part in parts)
    return "%\n".join([*measure, tabulars])


def _facts(rows: Cells) -> str:
    label, value = _paragraph(r"0.2\linewidth"), _paragraph(r"0.3\linewidth-3\tabcolsep")
    wide = _paragraph(r"0.8\linewidth-2\tabcolsep")
    lines = [
        _line(list(map(_ragged, row)))
        if len(row) == 4
        else _line([_ragged(row[0]), rf"\multicolumn{{3}}{{{wide}@{{}}}}{{{_ragged(row[1])}}}"])
        for row in rows
    ]
    return _tabular((label + value) * 2, lines)


def _list(kind: str, items: list[str], mark: str = "") -> str:
    lines = [rf"\item{mark} {escaped(item)}" for item in items]
    return "\n".join([rf"\begin{{{kind}}}", *lines, rf"\end{{{kind}}}"]) if items else ""


def _block(block: TextBlock) -> str:
    if block.kind == "cautions":
        return _list("itemize", [caution for (caution,) in block.rows], r"[\textbf{!}]")
    caption = f"{escaped(block.caption)}\\par\\nobreak\n" if block.caption else ""
    return caption + (_facts if block.kind == "facts" else _grid)(block.rows)


def _set(parts: list[str]) -> str:
    begin = "\\begin{flushleft}\n\\footnotesize\\setlength{\\tabcolsep}{2pt}"
    return "\n".join([begin, "\n\n\\medskip\n".join(filter(None, parts)), r"\end{flushleft}"])


def block_as_latex(block: TextBlock) -> str:
    return _set([_block(block)])


def as_latex(page: Page) -> str:
    title = rf"\textbf{{{escaped(page.title)}}}\par\nobreak"
    return _set([title, *map(_block, page.blocks), _list("enumerate", page.notes)])
