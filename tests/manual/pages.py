"""The examples in the README and the manual, as they are written."""

import re
import shlex
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

_FENCED = re.compile(r"^ *```(.*)\n((?:.*\n)*?) *```$", re.MULTILINE)


class Block(NamedTuple):
    language: str
    text: str

    @property
    def file_name(self):
        """A first line such as `# central.py` tells the reader to save it."""
        named = re.match(r"# (\S+\.(?:py|yaml))\n", self.text)
        return named and named[1]


def blocks(markdown):
    return [Block(language, dedent(text)) for language, text in _FENCED.findall(markdown)]


def quoted_commands(markdown):
    """Those in sentences and tables, which may have placeholders and leave arguments out."""
    spans = re.findall(r"`([^`]+)`", _FENCED.sub("", markdown))
    return [shlex.split(span) for span in spans if re.match(r"alfbench\s", span)]


def commands(script):
    """The words of each command in a shell script that has no syntax but `&&`, `#` and `\\`."""
    parts = re.split(r"\n|&&", re.sub(r"(^|\s)#.*", "\n", script.replace("\\\n", " ")))
    return [shlex.split(part) for part in parts if part.strip()]
