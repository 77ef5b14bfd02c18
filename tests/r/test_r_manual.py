"""The manual's examples that need R."""

import re
import subprocess
from pathlib import Path

import pytest

import mdplm

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)


def test_the_r_examples_run(r_with_package, tmp_path):
    (tmp_path / "examples.R").write_text("\n".join(blocks("r.md", "r")))
    run = subprocess.run(["Rscript", "examples.R"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "MDPLM results" in run.stdout


@pytest.mark.parametrize(
    ("page", "expected"), [("r.md", "251.405"), ("comparison.md", "Less lmer")]
)
def test_the_python_examples_run(r, page, expected, capsys):
    exec("\n".join(code for code in blocks(page, "python") if code.startswith("# needs R")), {})
    assert expected in capsys.readouterr().out


def test_the_r_package_requires_the_python_package_of_this_version():
    description = (DOCS.parent / "r-bridge" / "DESCRIPTION").read_text()
    assert f"Version: {mdplm.__version__}\n" in description
