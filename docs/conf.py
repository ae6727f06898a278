"""Sphinx settings. The build executes the notebooks, and needs no network."""

from importlib.metadata import version as installed_version

project = "scrobust"
author = "The scrobust developers"
copyright = "2027, the scrobust developers"
release = installed_version("scrobust")

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx.ext.viewcode",
    "sphinx_autodoc_typehints",
]
exclude_patterns = ["_build", "**/.ipynb_checkpoints"]
default_role = "literal"
autodoc_member_order = "bysource"
napoleon_google_docstring = False
napoleon_use_rtype = False
napoleon_custom_sections = [("Returns", "notes_style")]  # a list of slots, not of return values

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "force"
nb_execution_raise_on_error = True
nb_execution_timeout = 600

html_theme = "sphinx_book_theme"
html_title = "scrobust"
