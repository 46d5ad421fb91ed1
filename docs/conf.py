import sys
from pathlib import Path

import separatrix

sys.path.insert(0, str(Path(__file__).parent / "_ext"))

project = "separatrix"
release = separatrix.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc", "examples", "mathml"]
exclude_patterns = ["_build"]
default_role = "literal"

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

add_module_names = False
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
numpydoc_show_class_members = False
numpydoc_class_members_toctree = False

html_theme = "furo"
html_title = project
html_math_renderer = "mathml"
html_show_copyright = False
