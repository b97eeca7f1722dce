"""The README and the manual work as written."""

import pytest

from manual.following import check_options, follow
from manual.pages import PAGES, blocks, quoted_commands

TEXTS = {page.name: page.read_text("utf-8") for page in PAGES}
TESTED_APART = {"extending.md"}  # its blocks make up a package, which its own test installs
WITH_EXAMPLES = [name for name in TEXTS if blocks(TEXTS[name]) and name not in TESTED_APART]


@pytest.mark.usefixtures("offline", "brief")
@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_the_examples_run(page):
    follow(TEXTS[page])


@pytest.mark.parametrize("page", [name for name in TEXTS if quoted_commands(TEXTS[name])])
def test_quoted_commands_and_their_options_exist(page):
    for words in quoted_commands(TEXTS[page]):
        check_options(words)


@pytest.mark.parametrize(
    ("language", "example", "complaint"),
    [
        ("sh", "alfbench list && make  # all", "neither run nor listed in NOT_RUN: make"),
        ("sh", "alfbench run nothing.yaml", "alfbench run nothing.yaml"),
        ("sh", "alfbench run mini \\\n  --device cuda --episode 5", "no such option"),
        ("sh", "alfbench data fetch cub --device cuda", "no such command"),
        ("sh", "python ci/nothing.py", "no such file"),
        ("python", "import alfbench\nassert hasattr(alfbench, 'walk'), 'walk'", "walk"),
        ("python", "def select(features, budget):\n    return [0] * budget", "alfbench check"),
        ("yaml", "episode: 5", "alfbench run example.yaml"),
        ("bash", "alfbench list", "mark this block"),
        ("", "alfbench list", "mark this block"),
    ],
)
def test_a_faulty_example_fails(language, example, complaint):
    with pytest.raises((AssertionError, pytest.fail.Exception), match=complaint):
        follow(f"Some words.\n\n```{language}\n{example}\n```\n")
