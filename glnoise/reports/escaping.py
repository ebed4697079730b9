"""Keeps a user's text as text, in each place where it is written."""

import hashlib
import re
import unicodedata

import pandas as pd

_LATEX = {character: rf"\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a line break or a rule, LaTeX would read these two as the start of an argument.
    "[": "{[}",
    "*": "{*}",
    "]": "{]}",
    "–": "--",
    "±": r"$\pm$",
}
_ACCENTS = set("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327")


def printable(text: str) -> str:
    r"""Spells out line breaks, terminal escapes and other control characters.

    >>> print(printable("two\nlines"))
    two\nlines
    """
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def markdown(text: str) -> str:
    """Escapes emphasis, links, HTML, mathematics and the column separator."""
    return re.sub(r"[\\`*_<>|&$~!#]|\](?=[(\[:])", r"\\\g<0>", printable(text))


def latex(text: str) -> str:
    r"""Escapes every character that LaTeX would act on, or that pdfLaTeX would stop at.

    >>> print(latex("naïve β_1"))
    naïve $\beta$\_1
    """
    return "".join(_LATEX.get(character) or _settable(character) for character in printable(text))


def _settable(character: str) -> str:
    letter, *marks = list(unicodedata.normalize("NFD", character))
    is_accented = character < "ſ" and letter.isascii() and set(marks) <= _ACCENTS
    if character.isascii() or is_accented or character in "ßøØæÆœŒłŁ×°":
        return character
    if "α" <= character <= "ω" and character not in "ος":
        return rf"$\{unicodedata.name(character).split()[-1].lower().replace('lamda', 'lambda')}$"
    # XeLaTeX and LuaLaTeX take any character.
    return rf"\ifdefined\Umathchar{{{character}}}\else{{U+{ord(character):04X}}}\fi{{}}"


def file_stem(*parts: str) -> str:
    """A portable file name. Where parts had to change, a hash keeps different names apart.

    >>> file_stem("curves", "cora", "gcn"), file_stem("curves", "cora", "../gcn")
    ('curves-cora-gcn', 'curves-cora-gcn-a4f93b86')
    """
    safe = tuple(re.sub(r"[^a-z0-9_]+", "_", part.lower()).strip("_")[-40:] for part in parts)
    digest = [] if safe == parts else [hashlib.sha256(ascii(parts).encode()).hexdigest()[:8]]
    return "-".join([*safe, *digest])


def csv_text(frame: pd.DataFrame) -> str:
    """CSV without the index, with a leading ' on text that a spreadsheet would take for a formula.

    >>> print(csv_text(pd.DataFrame({"method": ["=1+1"], "gap": [-0.5]})), end="")
    method,gap
    '=1+1,-0.5
    """

    texts = frame.select_dtypes(exclude=["number", "bool"])
    safe = frame.copy()
    for name in texts:
        safe[name] = texts[name].map(inert)
    return safe.rename(columns=inert).to_csv(index=False, lineterminator="\n")


def inert(value: object) -> object:
    """One such cell."""
    if not isinstance(value, str):
        return value
    # A bare carriage return is not quoted, and would start a new row with a new first cell.
    text = re.sub(r"\r\n?", "\n", value)
    is_formula = re.match(r"\s*[=+\-@]|[\t\n]", text) and not re.fullmatch(r"-[0-9.]+", text)
    return f"'{text}" if is_formula else text
