"""The Python examples of each page run, in order. Those that need R run with the R tests."""

import doctest
import os
import re
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot as plt

import mdplm

ROOT = Path(__file__).parent.parent
EXAMPLES = {
    page.name: [
        code
        for code in re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M)
        if not code.startswith("# needs R")
    ]
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


@pytest.mark.filterwarnings("error::mdplm.ConvergenceWarning")
@pytest.mark.parametrize("page", [page for page, examples in EXAMPLES.items() if examples])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for code in EXAMPLES[page]:
        if "datasets.load_" in code and "MDPLM_DATA" not in os.environ:
            pytest.skip("needs the real data, in a folder that MDPLM_DATA names")
        exec(compile(code, page, "exec"), namespace)
    plt.close("all")


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_docstrings_examples_run(tmp_path, monkeypatch):
    """They may use ``train``, ``new`` and ``fit``, as the package's own docstring makes them."""
    monkeypatch.chdir(tmp_path)
    runner, finder = doctest.DocTestRunner(), doctest.DocTestFinder()
    [opening] = doctest.DocTestFinder(recurse=False).find(mdplm, globs={})
    runner.run(opening, clear_globs=False)
    for name, module in list(sys.modules.items()):
        if name.startswith(("mdplm.models", "mdplm.results", "mdplm.layers", "mdplm.prior")):
            for example in finder.find(module, globs=opening.globs):
                runner.run(example)
    plt.close("all")
    assert runner.failures == 0
    assert runner.tries > 20
