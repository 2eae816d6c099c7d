"""Sphinx's settings for `make docs`.

The site's root is the repository's, so that one relative link works both there and in plain Markdown.
"""

import shutil
from pathlib import Path

import featlift

# The sidebar. It is added to the README here, so that no page holds anything but Markdown.
CONTENTS = {
    "Start": ["docs/models", "examples/README"],
    "Tables": ["docs/tables", "docs/columns", "docs/outcomes", "docs/rules", "docs/curves", "docs/sql"],
    "Signals": ["docs/signals", "docs/recordings", "docs/lifting", "docs/study"],
    "Every model": ["docs/reading-a-model", "docs/evaluation", "docs/report", "docs/scaling"],
    "Reference": ["docs/reference/index", "docs/command-line", "docs/files", "docs/model-format"],
    "Background": ["docs/benchmarks/README", "docs/papers/*", "docs/architecture", "CHANGELOG"],
}
SUBPAGES = {"docs/benchmarks/README": ["*"], "examples/README": ["*"]}

project, release = "featlift", featlift.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "examples/**"]
exclude_patterns = [".*", "benchmarks", "site", "src", "tests", "docs/reference/templates"]
templates_path = [str(Path(__file__).parent / "reference/templates")]
myst_heading_anchors = 3

smartquotes = False  # Quotes in a docstring are Python's.
default_role = "code"
autodoc_typehints = "none"  # The docstrings give the types, in users' terms.
numpydoc_show_class_members = False

html_theme = "furo"
html_title = f"featlift {release}"
html_show_copyright = html_show_sourcelink = False


def toctree(pages, *options):
    return "\n".join(["", "```{toctree}", ":hidden:", ":glob:", *options, "", *pages, "```", ""])


def add_contents(app, page, source):
    if page == root_doc:
        source[0] += "".join(toctree(pages, f":caption: {caption}") for caption, pages in CONTENTS.items())
    elif page in SUBPAGES:
        source[0] += toctree(SUBPAGES[page])


def hide_member(app, what, name, member, is_hidden, options):
    """Scikit-learn's own methods are in its manual, and fitted attributes are listed with their class."""
    home = getattr(getattr(member, "fget", member), "__module__", None) or ""
    return is_hidden or not home.startswith("featlift") or name.endswith("_")


def add_front_page(app, error):
    if error is None:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.connect("source-read", add_contents)
    app.connect("autodoc-skip-member", hide_member)
    app.connect("build-finished", add_front_page)
