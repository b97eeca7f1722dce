"""The examples in the README and the manual run as written."""

import re
from pathlib import Path

import alfbench

ROOT = Path(__file__).parents[1]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def test_the_readmes_selector():
    Path("central.py").write_text(examples("README.md", "python")[0])
    Path("central.yaml").write_text(examples("README.md", "yaml")[0])
    results = alfbench.run("central.yaml", episodes=3)
    assert results.summary.query("selector == 'central'")["episodes"].tolist() == [3, 3]


def test_the_manuals_suite_with_its_features_and_both_selector_forms():
    exec(examples("docs/data.md", "python")[0], {})
    Path("example.yaml").write_text(examples("docs/suites.md", "yaml")[0])
    for selector in examples("docs/selectors.md", "python"):
        Path("my_selector.py").write_text(selector)
        results = alfbench.run("example.yaml", episodes=3)
        assert not results.failures
        assert set(results.summary["dataset"]) == {"fc100", "mine"}
