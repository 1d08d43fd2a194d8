"""Sphinx's settings. From the repository's root: sphinx-build -W -c docs/site . build/site"""

from pathlib import Path

import brisklearn.base

project = "brisklearn"
release = brisklearn.__version__
html_title = f"brisklearn {release}"
html_theme = "furo"
html_show_copyright = html_show_sourcelink = html_copy_source = False
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
]

# The sources are the repository, so that a link works both there and on the site.
include_patterns = ["*.md", "benchmarks/README.md", "docs/*.md", "docs/api/*.rst"]
root_doc = "docs/index"
html_extra_path = ["root"]
myst_heading_anchors = 4
smartquotes = False

templates_path = [str(Path(__file__).parent / "templates")]
autosummary_generate = ["docs/api.md"]
autosummary_ignore_module_all = False
autosummary_imported_members = True
# Some file systems ignore case.
autosummary_filename_map = {"brisklearn.timeseries.backtest": "brisklearn.timeseries.backtest-call"}
autodoc_typehints = "none"
# Every estimator has these, and only the page of BaseEstimator shows them.
autosummary_context = {
    "shared": [name for name in dir(brisklearn.base.BaseEstimator) if name[0] != "_"]
}
add_module_names = False
toc_object_entries_show_parents = "hide"
napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]
copybutton_exclude = ".linenos, .gp, .go"
