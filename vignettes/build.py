"""Runs the vignettes and writes each as a page of HTML, with its figures, to build/vignettes."""

import argparse
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import jupytext
import nbclient
import nbconvert
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

SOURCES = Path(__file__).resolve().parent
OUTPUT = SOURCES.parent / "build" / "vignettes"


def executed(source: Path, is_quick: bool) -> Any:
    """The notebook with its outputs. An error in any cell is raised."""
    notebook = jupytext.read(source)
    # With no folders to search, the kernel is this interpreter, whatever others are registered.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    # Progress bars would be left on the page.
    settings = {"VIGNETTES_QUICK": "1" if is_quick else "", "TQDM_DISABLE": "1"}
    client = nbclient.NotebookClient(notebook, kernel, record_timing=False)
    with tempfile.TemporaryDirectory() as folder:
        if os.name == "posix":  # the kernel warns about unencrypted TCP
            kernel.transport, kernel.ip = "ipc", f"{folder}/kernel"
        return client.execute(cwd=SOURCES, env=os.environ | settings, cleanup_kc=True)


def as_html(notebook: Any) -> str:
    """A page that stands alone: it loads no scripts, so the vignettes use no LaTeX."""
    html_exporter: Any = nbconvert.HTMLExporter
    exporter = html_exporter(
        exclude_input_prompt=True, exclude_output_prompt=True, mathjax_url="", require_js_url=""
    )
    title = notebook.cells[0].source.splitlines()[0].lstrip("# ")
    return str(exporter.from_notebook_node(notebook, {"metadata": {"name": title}})[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="run at a reduced size")
    parser.add_argument("names", nargs="*", help="such as 3, prostate or 3_prostate; default all")
    arguments = parser.parse_args()
    sources = sorted(SOURCES.glob("[0-9]_*.py"))
    by_name = {name: path for path in sources for name in (path.stem, *path.stem.split("_", 1))}
    names = [Path(name).stem for name in arguments.names]
    for name in sorted(set(names) - set(by_name)):
        parser.error(f"no vignette {name!r}; choose from {', '.join(s.stem for s in sources)}")
    OUTPUT.mkdir(parents=True, exist_ok=True)
    for source in [by_name[name] for name in names] or sources:
        start, page = time.perf_counter(), OUTPUT / f"{source.stem}.html"
        page.write_text(as_html(executed(source, arguments.quick)), encoding="utf-8")
        print(f"{page} ({time.perf_counter() - start:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
