"""Each row of the catalog raises the exception that it quotes."""

import importlib.util
import sys

import pytest

from modellint.engine.loading import load
from modellint.interpreter.described import each
from modellint.tools.copying import catalog
from tests.proofs.labels import ENTRY, parse

ARGUMENTS = {
    "threading.Barrier": "2",
    "threading.Timer": "1, print",
    "contextvars.ContextVar": "'name'",
    "multiprocessing.Pool": "1",
    "multiprocessing.Value": "'i'",
    "multiprocessing.Array": "'i', 1",
    "subprocess.Popen": "[sys.executable, '-S', '-c', '']",
    "builtins.open": "'file', 'w'",
    "io.open": "'file', 'w'",
    "gzip.open": "'file', 'w'",
    "zipfile.ZipFile": "'file', 'w'",
    "tarfile.open": "'file', 'w'",
    "csv.writer": "io.StringIO()",
    "csv.DictWriter": "io.StringIO(), []",
    "csv.reader": "[]",
    "csv.DictReader": "[]",
    "mmap.mmap": "-1, 8",
    "sqlite3.connect": "':memory:'",
    "logging.FileHandler": "'file'",
    "ctypes.CDLL": "None",
    "torch.iinfo": "torch.int8",
    "torch.nn.attention.sdpa_kernel": "[]",
    "paddle.finfo": "paddle.float32",
    "paddle.iinfo": "paddle.int32",
    "paddle.set_device": "'cpu'",
    "paddle.device.set_device": "'cpu'",
    "types.MappingProxyType": "{}",
    "builtins.memoryview": "b''",
    "functools.cmp_to_key": "max",
    "struct.Struct": "'i'",
    "weakref.WeakMethod": "KEPT.forward",
    "h5py.File": "'file.h5', 'w'",
    "lmdb.open": "'database'",
    **dict.fromkeys(each("itertools", "cycle chain product repeat zip_longest accumulate permutations"), "[1]"),
    **dict.fromkeys(each("itertools", "islice combinations"), "[1], 1"),
    "os.walk": "'.'",
    "glob.iglob": "'*'",
}
OPTIONAL = ("tensorboard", "h5py", "lmdb")
ELSEWHERE = {"torch.distributed.new_group"}  # It has a labelled case.
PROGRAM = """
import copy, io, pickle, pkgutil, sys
import {framework}

KEPT = {framework}.nn.Linear(1, 1)

def failure(action):
    try:
        action()
    except Exception as error:
        return f"{{type(error).__name__}}: {{error}}"
    return ""

def scenario():
    wrong = []
    for name, arguments, quoted, copies in {rows!r}:
        owner, _, last = name.rpartition(".")
        value = owner and getattr(pkgutil.resolve_name(owner), last, None) or pkgutil.resolve_name(name)
        value = value if arguments is None else eval(f"value({{arguments}})")
        pickled, copied = failure(lambda: pickle.dumps(value, 2)), failure(lambda: copy.deepcopy(value))
        if not pickled.replace("Can't get local", "Can't pickle local").startswith(quoted) or copies == bool(copied):
            wrong.append((name, pickled, copied))
    assert not wrong, wrong
"""


def rows(framework):
    load()
    for table in (catalog.MADE, catalog.NAMED):
        for name, row in table.items():
            lacks_package = any(one in name and importlib.util.find_spec(one) is None for one in OPTIONAL)
            if not row.since <= sys.version_info < row.before:
                continue
            if name.startswith("paddle") != (framework == "paddle") or name in ELSEWHERE or lacks_package:
                continue
            default = "0.1, parameters=KEPT.parameters()" if name.startswith("paddle.optimizer") else ""
            error = catalog.worded(row.pickle, sys.version_info[:2])
            yield name, ARGUMENTS.get(name, default) if table is catalog.MADE else None, error, row.copies


@pytest.mark.parametrize("framework", ["torch", "paddle"])
def test_rows_quote_the_real_exception(framework, frameworks):
    program = PROGRAM.format(framework=framework, rows=list(rows(framework)))
    assert not frameworks.failure(parse(framework, {ENTRY: program}), "pickle")
