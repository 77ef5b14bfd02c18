"""The Python examples of each page run, in order. Those that need R run with the R tests."""

import os
import re
from pathlib import Path

import pytest
from matplotlib import pyplot as plt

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
