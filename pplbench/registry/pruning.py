"""A local plugin holds its model beside its programs, but its scoring decides no draw."""

import ast
from functools import lru_cache

_SCORING = {"log_likelihood", "likelihood_sums", "evaluate"}


@lru_cache(maxsize=256)  # Every fit of a sweep asks again.
def without_scoring(source: bytes) -> bytes:
    """The same for two Python files that differ only in how a `Model` in them scores draws."""
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError):
        return source
    models = [
        node
        for node in module.body
        if isinstance(node, ast.ClassDef)
        and any(ast.unparse(base) in ("Model", "pplbench.Model") for base in node.bases)
    ]
    if not models:
        return source
    called = {node.attr for node in ast.walk(module) if isinstance(node, ast.Attribute)}
    for model in models:
        model.body = [n for n in model.body if getattr(n, "name", "") not in _SCORING - called]
    used = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}
    imports = [node for node in module.body if isinstance(node, ast.Import | ast.ImportFrom)]
    for node in imports:
        node.names = [
            alias
            for alias in node.names
            if (alias.asname or alias.name.partition(".")[0]) in {*used, "*"}
            or not _is_library(getattr(node, "module", None) or alias.name)
        ]
    module.body = [node for node in module.body if node not in imports or node.names]
    return ast.dump(module).encode()


def _is_library(module: str) -> bool:
    """One that scoring commonly needs, and whose import changes nothing else."""
    return module.partition(".")[0] in ("math", "numpy", "scipy", "xarray", "pplbench")
