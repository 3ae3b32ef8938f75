"""How Sphinx makes a site of this folder. scripts/manual runs it.

The first page is the README. The menu has every page of this folder, so a new page needs no entry here. They stand in
the order of the README's table of pages, and then by name.
"""

import ast
import inspect
import re
import subprocess
import tempfile
import textwrap
from pathlib import Path

from sphinx.application import Sphinx

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
LINK = re.compile(r"\[([^]]*)\]\((?!\w+:|#)([^)\s]+)\)")

project = html_title = "openmm-density"
extensions = ["breathe", "myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
html_static_path = ["site.css"]
html_css_files = ["site.css"]
toc_object_entries_show_parents = "hide"
myst_heading_anchors = 4

autodoc_member_order = "bysource"
autodoc_typehints = "none"  # quote_signature puts them back.
autoclass_content = "both"
napoleon_google_docstring = False
napoleon_use_ivar = True
# Types such as "array of shape (N, 3)" are prose. Sphinx would otherwise take their words for names to link to.
napoleon_use_param = napoleon_use_rtype = False
default_role = "literal"
maximum_signature_line_length = 90

_doxygen_output = tempfile.TemporaryDirectory()
breathe_projects = {project: f"{_doxygen_output.name}/xml"}
breathe_default_project = project
DOXYFILE = f"""
INPUT = "{ROOT}/openmmapi/include/openmmdensity"
OUTPUT_DIRECTORY = "{_doxygen_output.name}"
EXTRACT_ALL = YES
GENERATE_XML = YES
GENERATE_HTML = NO
GENERATE_LATEX = NO
HAVE_DOT = NO
QUIET = YES
WARN_IF_INCOMPLETE_DOC = NO
WARN_AS_ERROR = FAIL_ON_WARNINGS
"""


def write_first_page() -> str:
    readme = (ROOT / "README.md").read_text()
    pages = sorted(path.relative_to(DOCS).as_posix() for path in DOCS.rglob("*") if path.suffix in (".md", ".rst"))
    linked = [target.removeprefix("docs/").partition("#")[0] for _, target in LINK.findall(readme)]
    places = {page: place for place, page in enumerate(linked)}
    menu = sorted((page for page in pages if page != "index.md"), key=lambda page: places.get(page, len(linked)))
    text = LINK.sub(lambda link: f"[{link[1]}]({f'../{link[2]}'.removeprefix('../docs/')})", readme)
    return "\n".join([text, "```{toctree}", ":hidden:", *menu, "```"])


def adapt_page(app: Sphinx, name: str, source: list[str]) -> None:
    """A link to a file of the repository becomes a download. One to a folder has no such form, and becomes text."""
    folder = (DOCS / name).parent
    text = write_first_page() if name == "index" else source[0]
    source[0] = LINK.sub(lambda link: link[1] if (folder / link[2]).is_dir() else link[0], text)


def quote_signature(app: Sphinx, what: str, name: str, item: object, *_: object) -> tuple[str, str | None] | None:
    """A signature as the source has it. Sphinx would spell out each ArrayLike, and list the overloads."""
    function = item.__init__ if inspect.isclass(item) else getattr(item, "__func__", item)
    if not inspect.isfunction(function) or "openmmdensity" not in Path(function.__code__.co_filename).parts:
        return None
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(function))).body
    definition.args.args = [argument for argument in definition.args.args if argument.arg not in ("self", "cls")]
    returns = None if inspect.isclass(item) else ast.unparse(definition.returns).strip("'")
    return f"({ast.unparse(definition.args)})", returns


def setup(app: Sphinx) -> None:
    subprocess.run(["doxygen", "-"], input=DOXYFILE, text=True, check=True)
    app.connect("source-read", adapt_page)
    app.connect("autodoc-process-signature", quote_signature)
