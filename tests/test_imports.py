import ast
from pathlib import Path

import leastwise

# These never run on a cluster's workers.
LOCAL = ("present", "cli", "result.py")


def test_no_function_that_is_pickled_by_value_names_a_lazy_import():
    """Dask pickles a nested function with its globals, and an unresolved import has no pickle."""
    root, checked = Path(leastwise.__file__).parent, 0
    for path in root.rglob("*.py"):
        if path.relative_to(root).parts[0] in LOCAL:
            continue
        tree = ast.parse(path.read_text())
        imports = [each for each in tree.body if getattr(each, "is_lazy", False)]
        lazy = {alias.asname or alias.name for each in imports for alias in each.names}
        for outer in functions_in(tree) if lazy else ():
            for inner in functions_in(outer):
                names = {each.id for each in ast.walk(inner) if isinstance(each, ast.Name)}
                assert not names & lazy, f"{path}:{inner.lineno}"
                checked += 1
    assert checked


def functions_in(node):
    kinds = ast.FunctionDef | ast.Lambda
    return [each for each in ast.walk(node) if isinstance(each, kinds) and each is not node]
