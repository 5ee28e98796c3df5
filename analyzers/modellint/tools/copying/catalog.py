"""Objects of the standard library and the frameworks that do not pickle, by the name that makes or denotes them.

Everything that is not listed is taken to pickle. The tests try each row for real.
"""

from enum import Enum
from typing import NamedTuple

from modellint.interpreter.described import alias, each


class Sort(Enum):
    """Why something cannot be pickled or copied. Each is one rule's business."""

    LAMBDA = "lambda"
    LOCAL_FUNCTION = "local function"
    CLOSURE = "closure over the model"
    CLASS = "class that cannot be imported"
    LIBRARY_FUNCTION = "library function"
    METHOD = "method that is not found again"
    RESOURCE = "resource"
    ITERATOR = "generator or view"
    MODULE = "Python module"
    WEAK_REFERENCE = "weak reference"
    NATIVE = "native object"
    GRAPH_TENSOR = "non-leaf tensor"
    RECOMPUTED = "weight that a hook computes"
    PARAMETRIZED = "parametrized layer"
    GETATTR = "__getattr__"
    CONSTRUCTOR = "constructor with required arguments"
    CONVERTED = "changed by a tool"
    WRAPPER = "wrapped function"
    RECURRENT = "Paddle's recurrent layer"
    PROTOCOL = "needs a newer pickle protocol"


class Renewal(Enum):
    """What a copy gets by making the object again."""

    NEVER = "making it again may do harm, such as emptying a file"
    EMPTY = "one that has forgotten its contents"
    SAME = "one that is as good as the old"


class Row(NamedTuple):
    sort: Sort
    noun: str
    pickle: str
    """The exception that pickling raises."""
    copies: bool = False
    """Whether `deepcopy` works all the same. Otherwise it raises that exception too."""
    inherited: bool = False
    """Whether it may be passed to a process that is being started."""
    renewal: Renewal = Renewal.NEVER
    since: tuple[int, ...] = (3,)
    before: tuple[int, ...] = (4,)
    """With `since`, the versions of Python that it holds for."""


MADE: dict[str, Row] = {}
"""What calling the name gives."""
NAMED: dict[str, Row] = {}
"""The thing that has the name."""


def cannot(type_name: str) -> str:
    return f"TypeError: cannot pickle '{type_name}' object"


def local(qualname: str) -> str:
    return f"AttributeError: Can't pickle local object '{qualname}'"


def worded(error: str, python: tuple[int, ...]) -> str:
    """Python 3.14 raises another exception for a local object."""
    prefix = local("")[:-2]
    return "PicklingError: Can't pickle local object" if python >= (3, 14) and error.startswith(prefix) else error


def _rows(table: dict[str, Row], sort: Sort, *rows: tuple[str, str, str], copies: bool = False) -> None:
    for names, noun, error in rows:
        table.update(dict.fromkeys(names.split(), Row(sort, noun, error, copies)))


alias(r"torch\.multiprocessing\.(Process|Pool|get_context|set_start_method)", r"multiprocessing.\1")
alias(r"torch\.multiprocessing\.(R?Lock|Event|Condition|Semaphore|\w*Queue|Value|Array)", r"multiprocessing.\1")
alias(r"concurrent\.futures\.(?:thread|process)\.(\w+Executor)", r"concurrent.futures.\1")
alias(r"torch\.distributed\.distributed_c10d\.(\w+)", r"torch.distributed.\1")

_LOCK, _RLOCK, _TEXT = cannot("_thread.lock"), cannot("_thread.RLock"), cannot("_io.TextIOWrapper")
alias(r"torch\.utils\.tensorboard\.writer\.SummaryWriter", "torch.utils.tensorboard.SummaryWriter")
_GROUP = cannot("torch._C._distributed_c10d.ProcessGroup")
_rows(
    MADE,
    Sort.RESOURCE,
    ("threading.Lock", "a lock", _LOCK),
    ("threading.RLock", "a lock", _RLOCK),
    ("threading.Condition", "a condition variable", _RLOCK),
    ("threading.Event", "an event", _LOCK),
    ("threading.Semaphore threading.BoundedSemaphore", "a semaphore", _LOCK),
    ("threading.Barrier", "a barrier", _LOCK),
    ("threading.Thread threading.Timer", "a thread", _LOCK),
    ("threading.local", "thread-local storage", cannot("_thread._local")),
    ("contextvars.ContextVar", "a context variable", cannot("_contextvars.ContextVar")),
    ("queue.Queue queue.LifoQueue queue.PriorityQueue", "a queue", _LOCK),
    ("queue.SimpleQueue", "a queue", cannot("_queue.SimpleQueue")),
    ("concurrent.futures.ThreadPoolExecutor", "a thread pool", cannot("_queue.SimpleQueue")),
    ("concurrent.futures.ProcessPoolExecutor", "a process pool", _LOCK),
    ("concurrent.futures.Future", "a future", _RLOCK),
    (
        "multiprocessing.Pool multiprocessing.pool.ThreadPool multiprocessing.dummy.Pool",
        "a pool of workers",
        "NotImplementedError: pool objects cannot be passed between processes or pickled",
    ),
    ("subprocess.Popen", "a subprocess", _LOCK),
    ("builtins.open io.open", "a file object", _TEXT),
    ("gzip.open", "a file object", cannot("_io.BufferedWriter")),
    ("tempfile.TemporaryFile tempfile.NamedTemporaryFile", "a file object", cannot("_io.BufferedRandom")),
    ("zipfile.ZipFile", "an open archive", cannot("_io.BufferedRandom")),
    ("tarfile.open", "an open archive", cannot("_io.BufferedWriter")),
    ("csv.writer csv.DictWriter", "a CSV writer", cannot("_csv.writer")),
    ("csv.reader csv.DictReader", "a CSV reader", cannot("_csv.reader")),
    ("mmap.mmap", "a memory map", cannot("mmap.mmap")),
    ("socket.socket", "a socket", cannot("socket")),
    ("sqlite3.connect", "a database connection", cannot("sqlite3.Connection")),
    ("h5py.File", "an open HDF5 file", "TypeError: h5py objects cannot be pickled"),
    ("lmdb.open", "an open LMDB environment", cannot("Environment")),
    ("logging.StreamHandler logging.FileHandler", "a log handler", _RLOCK),
    ("torch.utils.tensorboard.SummaryWriter", "a TensorBoard writer", _LOCK),
    ("torch.distributed.new_group", "a process group", _GROUP),
    ("torch.futures.Future", "a future", "RuntimeError: Can not pickle torch.futures.Future"),
)
_rows(NAMED, Sort.RESOURCE, ("sys.stdout sys.stderr", "a standard stream", _TEXT))
_rows(NAMED, Sort.RESOURCE, ("sys.stdout.write sys.stderr.write", "a method of a standard stream", _TEXT), copies=True)
SHARED = {
    "Lock": "Lock", "RLock": "RLock", "Event": "Condition", "Condition": "Condition", "Semaphore": "Semaphore",
    "Queue": "Queue", "JoinableQueue": "JoinableQueue", "SimpleQueue": "SimpleQueue", "Value": "Synchronized",
    "Array": "SynchronizedArray",
}  # fmt: skip
for _name, _type in SHARED.items():
    _error = f"RuntimeError: {_type} objects should only be shared between processes through inheritance"
    MADE[f"multiprocessing.{_name}"] = Row(Sort.RESOURCE, f"a `multiprocessing.{_name}`", _error, inherited=True)
_rows(
    MADE,
    Sort.RESOURCE,
    ("argparse.ArgumentParser", "an argument parser", local("ArgumentParser.__init__.<locals>.identity")),
    ("ctypes.CDLL", "a loaded library", local("CDLL.__init__.<locals>._FuncPtr")),
    copies=True,
)

_rows(
    MADE,
    Sort.NATIVE,
    ("torch.finfo", "a `torch.finfo` object", cannot("torch.finfo")),
    ("torch.iinfo", "a `torch.iinfo` object", cannot("torch.iinfo")),
    ("paddle.finfo", "a `paddle.finfo` object", cannot("paddle.base.libpaddle.finfo")),
    ("paddle.iinfo", "a `paddle.iinfo` object", cannot("paddle.base.libpaddle.iinfo")),
    ("paddle.CPUPlace", "a Paddle place", cannot("paddle.base.libpaddle.CPUPlace")),
    ("paddle.set_device paddle.device.set_device", "a Paddle place", cannot("paddle.base.libpaddle.CPUPlace")),
    ("torch.nn.attention.sdpa_kernel paddle.amp.auto_cast", "a one-use context manager", cannot("generator")),
    ("types.MappingProxyType", "a read-only view of a dict", cannot("mappingproxy")),
    ("builtins.memoryview", "a memory view", "TypeError: cannot pickle memoryview objects"),
    ("functools.cmp_to_key", "a sort key from `cmp_to_key`", cannot("functools.KeyWrapper")),
    ("struct.Struct", "a compiled struct format", cannot("_struct.Struct")),
    ("hashlib.md5 hashlib.sha1 hashlib.sha256", "a hash object", cannot("_hashlib.HASH")),
    (
        "random.SystemRandom",
        "a system random source",
        "NotImplementedError: System entropy source does not have state.",
    ),
)
_rows(MADE, Sort.NATIVE, ("zlib.compressobj", "a compressor", cannot("zlib.Compress")), copies=True)
PLACE = Row(Sort.NATIVE, "a Paddle place", cannot("paddle.base.libpaddle.Place"), renewal=Renewal.SAME)
HOOK_HANDLE = Row(Sort.WEAK_REFERENCE, "the handle of a Paddle hook", cannot("weakref.ReferenceType"), copies=True)
for _name in "SGD Momentum Adam AdamW Adamax Adagrad Adadelta RMSProp Lamb".split():  # noqa: SIM905
    _error = local(f"{'AdamW' if _name == 'AdamW' else 'Optimizer'}.__init__.<locals>.<lambda>")
    MADE[f"paddle.optimizer.{_name}"] = Row(Sort.NATIVE, "a Paddle optimizer", _error, copies=True)
_rows(
    MADE,
    Sort.WEAK_REFERENCE,
    ("weakref.WeakValueDictionary", "a weak dictionary", local("WeakValueDictionary.__init__.<locals>.remove")),
    ("weakref.WeakKeyDictionary", "a weak dictionary", local("WeakKeyDictionary.__init__.<locals>.remove")),
    ("weakref.WeakSet", "a weak set", local("WeakSet.__init__.<locals>._remove")),
    copies=True,
)
_rows(MADE, Sort.WEAK_REFERENCE, ("weakref.WeakMethod", "a weak reference to a method", cannot("WeakMethod")))
_STATELESS = [
    *each("threading", "Lock RLock Condition"), *each("torch", "finfo iinfo"), "concurrent.futures.ThreadPoolExecutor",
    *each("sys", "stdout stderr stdout.write stderr.write"),
    *each("paddle", "finfo iinfo CPUPlace set_device device.set_device"),
]  # fmt: skip
_EMPTY_WHEN_NEW = [
    *each("threading", "Event Semaphore BoundedSemaphore local"), *each("multiprocessing", " ".join(SHARED)),
    *each("queue", "Queue LifoQueue PriorityQueue SimpleQueue"),
    *each("weakref", "WeakValueDictionary WeakKeyDictionary WeakSet WeakMethod"),
]  # fmt: skip
for _name in (*_STATELESS, *_EMPTY_WHEN_NEW):
    _table = MADE if _name in MADE else NAMED
    _table[_name] = _table[_name]._replace(renewal=Renewal.SAME if _name in _STATELESS else Renewal.EMPTY)
_rows(MADE, Sort.ITERATOR, ("os.walk glob.iglob", "a generator", cannot("generator")))
for _name in each(
    "itertools", "count cycle chain product repeat islice zip_longest accumulate permutations combinations"
):
    MADE[_name] = Row(Sort.ITERATOR, f"an `{_name}` iterator", cannot(_name), since=(3, 14))
MADE["argparse.ArgumentParser"] = MADE["argparse.ArgumentParser"]._replace(before=(3, 14))

for _name in ("get_ema_multi_avg_fn", "get_ema_avg_fn"):
    _error = local(f"{_name}.<locals>.ema_update")
    MADE[f"torch.optim.swa_utils.{_name}"] = Row(Sort.LIBRARY_FUNCTION, f"the result of `{_name}`", _error, copies=True)
_DISPATCHED = each("torch", "unique unique_consecutive") + each(
    "torch.nn.functional",
    """max_pool1d max_pool2d max_pool3d adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d
    fractional_max_pool2d fractional_max_pool3d""",
)
for _name in _DISPATCHED:
    _noun = f"`{_name.replace('torch.nn.functional', 'F')}`"
    NAMED[_name] = Row(Sort.LIBRARY_FUNCTION, _noun, local("boolean_dispatch.<locals>.fn"), copies=True)
for _name in each(
    "torch.nn.init", "constant normal uniform orthogonal xavier_normal xavier_uniform kaiming_normal kaiming_uniform"
):
    _error = local("_make_deprecate.<locals>.deprecated_init")
    NAMED[_name] = Row(Sort.LIBRARY_FUNCTION, f"the deprecated `{_name}`", _error, copies=True)

for _name in each("torch", "channels_last channels_last_3d contiguous_format preserve_format"):
    NAMED[_name] = Row(Sort.PROTOCOL, f"`{_name}`", cannot("module"), copies=True)

_SUBMODULES = (
    *each(
        "torch", "nn nn.functional nn.init nn.utils fft linalg special cuda distributed distributions optim autograd"
    ),
    *each("paddle", "nn nn.functional nn.initializer fft linalg"),
    *each("numpy", "random linalg fft"),
    "os.path",
)
_PACKAGES = "torch paddle numpy einops math cmath random operator functools itertools os time json pickle logging"
for _name in (*_PACKAGES.split(), *_SUBMODULES):
    NAMED[_name] = Row(Sort.MODULE, f"the module `{_name}`", cannot("module"))

_BACKEND = Row(
    Sort.CLASS,
    "a member of `SDPBackend`",
    "PicklingError: Can't pickle <class 'torch.nn.attention._SDPBackend'>",
    copies=True,
)
_BACKEND_CLASSES = ("torch.nn.attention.SDPBackend.", "torch.backends.cuda.SDPBackend.")

SCRIPT_MODULE = "torch.jit.RecursiveScriptModule"
NOT_SERIALIZED = "RuntimeError: Tried to serialize object which does not have a __getstate__ method defined"
LOADER = "torch.utils.data.DataLoader"
LOADER_ITERATOR = Row(Sort.RESOURCE, "an iterator over a `DataLoader`", "NotImplementedError: cannot be pickled")
KEEP_ARGUMENTS = (
    "torch.optim.lr_scheduler.LambdaLR", "torch.optim.lr_scheduler.MultiplicativeLR", "torch.distributions.",
    "torchvision.transforms.Lambda", "torchvision.transforms.Compose", "paddle.optimizer.lr.LambdaDecay",
    "numpy.vectorize", "collections.ChainMap", LOADER, "torchvision.datasets.",
    *each("torchvision.transforms", "RandomApply RandomChoice v2.Lambda v2.Compose v2.RandomApply v2.RandomChoice"),
    *each("torch.utils.data", "Subset ConcatDataset ChainDataset"),
)  # fmt: skip
"""Beginnings of the names of classes whose instances pickle if their arguments do."""


def named(name: str) -> Row | None:
    """The row of a function, module or constant."""
    if name in NAMED:
        return NAMED[name]
    if name.startswith(_BACKEND_CLASSES) and name.count(".") == 4:
        return _BACKEND
    if name.startswith("torch.ops.aten."):
        error = "RuntimeError: <pybind11 function record> is not pickleable"
        return Row(Sort.LIBRARY_FUNCTION, f"the operator `{name}`", error, copies=True)
    return None
