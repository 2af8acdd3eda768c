import doctest
import importlib
from pathlib import Path

import pytest

from support import REPOSITORY

MODULES = [
    ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    for root, folder in [(REPOSITORY, "neuroevo"), (REPOSITORY / "plugins", ".")]
    for path in sorted(Path(root, folder).rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_in_docstrings_hold(name):
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert attempted and not failed
