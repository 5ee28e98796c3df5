"""Which files are evaluated for a question about a few."""

import os

from modellint.engine.scope import MOST_IMPORTERS, with_importers

TOP, NET, WRAPPER = (os.path.join("library", name) for name in ("__init__.py", "net.py", "wrapper.py"))


def library(size):
    others = {os.path.join("library", f"other{number}.py"): [TOP] for number in range(size)}
    return {NET: [], WRAPPER: [NET], TOP: [WRAPPER], "train.py": [TOP], "unrelated.py": [], **others}


def test_every_importer_counts_in_a_project():
    imports = library(10)
    assert with_importers([NET], imports) == (imports.keys() - {"unrelated.py"}, ())


def test_in_a_large_library_the_nearest_importers_count_and_the_scripts():
    imports = library(MOST_IMPORTERS)
    files, (gap,) = with_importers([NET], imports)
    assert files == {NET, WRAPPER, TOP, "train.py"}
    assert gap.message.startswith("Left out 500 distant files")
    assert with_importers([NET], imports, exact=True) == (imports.keys() - {"unrelated.py"}, ())
