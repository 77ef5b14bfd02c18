"""Sphinx's settings for `make manual`. Its source folder is the repository's root."""

import mdplm

project, release = "mdplm", mdplm.__version__
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
autodoc_default_options = {"members": True, "inherited-members": True}
autodoc_member_order = "bysource"
html_theme = "furo"
html_extra_path = ["../build/vignettes"]
# Inherited docstrings refer to scikit-learn's own pages.
suppress_warnings = ["ref.ref", "ref.term"]
