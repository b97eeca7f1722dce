"""Users' text stays text in LaTeX, Markdown and spreadsheets. Jinja does the same for HTML."""

import re
from typing import Any

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # after \\ these start an argument
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        '"': r'\texttt{"}',
    }
)


def printable(text: Any) -> str:
    """On one line, and free of the control characters that XML, TeX and terminals act on."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", str(text))


def latex(text: Any) -> str:
    return printable(text).translate(_LATEX).replace("--", "-{}-").replace("--", "-{}-")


def latex_number(text: str) -> str:
    """The same, with a true minus sign."""
    return re.sub(r"(?<!\w)-(?=\d)", "$-$", latex(text))


def markdown(text: Any) -> str:
    return re.sub(r"[\\`*_\[\]<>#|&~$]", r"\\\g<0>", printable(text))


def spreadsheet(value: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running a name as a formula."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value


def from_spreadsheet(text: str) -> str:
    return text[1:] if text == spreadsheet(text[1:]) else text
