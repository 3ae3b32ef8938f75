"""How Sphinx makes a site of this folder. scripts/manual runs it.

The first page is the README, and another is the CHANGELOG. The menu has every page of this folder, so a new page needs
no entry here. They stand in the order of the README's table of pages, and then by name.
"""

import ast
import inspect
import re
import subprocess
import tempfile
import textwrap
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

import openmmdensity
from openmmdensity.analyses import NAMES, find_call
from openmmdensity.running.analysis import Analysis
from openmmdensity.running.options import Options

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
LINK = re.compile(r"\[([^]]*)\]\((?!\w+:|#)([^)\s]+)\)")
#: The class that declares the options of each method of TrajectoryAnalyzer.
CALLS = {f"openmmdensity.TrajectoryAnalyzer.{find_call(name).method_name or name}": find_call(name) for name in NAMES}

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
napoleon_use_param = napoleon_use_rtype = napoleon_attr_annotations = False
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
    readme = (ROOT / "README.md").read_text().replace("](CHANGELOG.md)", "](docs/changelog.md)")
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
    text = (ROOT / "CHANGELOG.md").read_text() if name == "changelog" else text
    source[0] = LINK.sub(lambda link: link[1] if (folder / link[2]).is_dir() else link[0], text)


def parse(item: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(item))).body[0]


def quote_options(kind: type[Options]) -> str:
    """The signature that a class's options make, with the types that their declarations have."""
    bases = [base for base in reversed(kind.__mro__) if issubclass(base, Options)]
    fields = [line for base in bases for line in parse(base).body if isinstance(line, ast.AnnAssign)]
    types = {ast.unparse(field.target): ast.unparse(field.annotation).strip("'") for field in fields}
    parts = []
    for each in (inspect.signature(kind).parameters[name] for name in kind.list_options()):
        if each.kind is each.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        parts.append(f"{each.name}: {types[each.name]}" + f" = {each.default!r}" * (each.default is not each.empty))
    return f"({', '.join(parts)})"


def quote_signature(app: Sphinx, what: str, name: str, item: Any, *_: object) -> tuple[str, str | None] | None:
    """A signature as the source has it. Sphinx would spell out each ArrayLike, and list the overloads."""
    if name in CALLS:
        return quote_options(CALLS[name]), re.sub(r"(\w+\.)+", "", str(inspect.signature(item).return_annotation))
    if inspect.isclass(item) and issubclass(item, Options):
        return quote_options(item), None
    function = item.__init__ if inspect.isclass(item) else getattr(item, "__func__", item)
    if not inspect.isfunction(function) or "openmmdensity" not in Path(function.__code__.co_filename).parts:
        return None
    definition = parse(function)
    definition.args.args = [argument for argument in definition.args.args if argument.arg not in ("self", "cls")]
    returns = None if inspect.isclass(item) else ast.unparse(definition.returns).strip("'")
    return f"({ast.unparse(definition.args)})", returns


def skip_hooks(app: Sphinx, what: str, name: str, *_: object) -> bool | None:
    """A reporter's options are shown as its parameters, and what it inherits from its analysis is not for users."""
    owner = getattr(openmmdensity, app.env.temp_data.get("autodoc:class") or "", None)
    if inspect.isclass(owner) and issubclass(owner, Options):
        return name in owner.list_options() or hasattr(Analysis, name) or None
    return None


def setup(app: Sphinx) -> None:
    subprocess.run(["doxygen", "-"], input=DOXYFILE, text=True, check=True)
    app.connect("source-read", adapt_page)
    app.connect("autodoc-process-signature", quote_signature)
    app.connect("autodoc-skip-member", skip_hooks)
