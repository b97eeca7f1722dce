"""Users' text stays text in LaTeX and in spreadsheets. Jinja does the same for HTML."""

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
        "\n": " ",
    }
)


def latex(text: Any) -> str:
    return str(text).translate(_LATEX).replace("--", "-{}-").replace("--", "-{}-")


def latex_number(text: str) -> str:
    """The same, with a true minus sign."""
    return re.sub(r"(?<!\w)-(?=\d)", "$-$", latex(text))


def spreadsheet(value: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running a name as a formula."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value
