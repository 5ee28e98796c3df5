"""Which of the standard library's types are which: what `isinstance` answers for them."""

from modellint.interpreter.described import alias, describe_class, each

_ABC = "collections.abc"
_ABSTRACT = (
    "Sequence|MutableSequence|Iterable|Iterator|Generator|Mapping|MutableMapping|Callable|Sized|Hashable|Collection"
    "|Container|Reversible|MutableSet"
)

alias(r"typing_extensions\.(.*)", r"typing.\1")
alias(rf"(?:typing|collections)\.({_ABSTRACT})", rf"{_ABC}.\1")
for _name in ("List", "Tuple", "Dict", "Set"):
    alias(rf"typing\.{_name}", f"builtins.{_name.lower()}")
alias(r"typing\.OrderedDict", "collections.OrderedDict")
for _name, _builtin in (
    ("FunctionType", "function"), ("LambdaType", "function"), ("GeneratorType", "generator"), ("ModuleType", "module"),
    ("NoneType", "NoneType"),
):  # fmt: skip
    alias(rf"types\.{_name}", f"builtins.{_builtin}")

for _name, _bases in (
    ("Collection", "Iterable Sized Container"),
    ("Iterator", "Iterable"),
    ("Generator", "Iterator"),
    ("Sequence", "Reversible Collection"),
    ("MutableSequence", "Sequence"),
    ("Set", "Collection"),
    ("MutableSet", "Set"),
    ("Mapping", "Collection"),
    ("MutableMapping", "Mapping"),
):
    describe_class(f"{_ABC}.{_name}", *each(_ABC, _bases))

for _names, _base, _closed in (
    ("tuple str bytes range", "Sequence", True),
    ("list", "MutableSequence", True),
    ("dict", "MutableMapping", True),
    ("set", "MutableSet", False),
    ("dict_keys dict_items", "Set", False),
    ("dict_values", "Collection", False),
    ("generator", "Generator", False),
    ("iterator map zip filter enumerate reversed chain", "Iterator", False),
    ("function type", "Callable", False),
):
    for _name in each("builtins", _names):
        describe_class(_name, f"{_ABC}.{_base}", closed=_closed)

describe_class("collections.deque", f"{_ABC}.MutableSequence")
describe_class("builtins.method", "types.MethodType", f"{_ABC}.Callable")
describe_class("functools.partial", f"{_ABC}.Callable")
describe_class("builtins.bool", "builtins.int")
describe_class("builtins.int", "numbers.Integral", "numbers.Real", "numbers.Number")
describe_class("builtins.float", "numbers.Real", "numbers.Number")
