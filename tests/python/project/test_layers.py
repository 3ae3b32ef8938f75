"""Each folder of the package imports only those before it, and no module imports itself through others."""

import ast
import graphlib
from pathlib import Path

import openmmdensity as od

PACKAGE = Path(od.__file__).parent
LAYERS = ["_binary", "core", "forces", "trajectory", "files", "electrostatics", "running", "analyses", "cli"]


def list_imports():
    """The package's modules that each one imports, also within functions."""
    paths = {path.relative_to(PACKAGE).with_suffix("").parts: path for path in PACKAGE.glob("*/**/*.py")}
    modules = {parts[:-1] if parts[-1] == "__init__" else parts: path for parts, path in paths.items()}
    imports = {module: set() for module in modules}
    for module, path in modules.items():
        folder = path.relative_to(PACKAGE).parent.parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = (*folder[: len(folder) + 1 - node.level], *filter(None, (node.module or "").split(".")))
                targets = ((*base, name.name) if (*base, name.name) in modules else base for name in node.names)
                imports[module] |= set(targets) & modules.keys() - {module}
    return imports


def test_folders_import_only_earlier_ones():
    assert {path.name for path in PACKAGE.iterdir() if (path / "__init__.py").exists()} == set(LAYERS)
    pairs = [(module, target) for module, targets in list_imports().items() for target in targets]
    assert len(pairs) > 300
    assert not [pair for pair in pairs if LAYERS.index(pair[0][0]) < LAYERS.index(pair[1][0])]


def test_there_is_no_cycle():
    imports = list_imports()
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)
