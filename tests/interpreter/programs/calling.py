"""Functions, arguments, closures, decorators and generators."""

# ruff: noqa
import functools
from functools import partial, wraps

COUNT = 0


def signature(a, b=2, /, c=3, *rest, d=4, **more):
    return a, b, c, rest, d, more


def known_arguments():
    return signature(1), signature(1, 5, 6, 7, 8, d=9, e=0), signature(*[1, 2], **{"c": 7, "z": 1})


def covered_keyword_named_like_a_positional_only_parameter():
    return signature(1, a=5)


def known_defaults_are_evaluated_once_at_definition():
    size = 1

    def get(value=size, seen=[]):
        seen.append(value)
        return list(seen)

    size = 2
    return get(), get()


def known_closures_bind_late():
    late = [lambda: i for i in range(3)]
    early = [lambda i=i: i for i in range(3)]
    return [f() for f in late], [f() for f in early]


def known_nonlocal():
    def counter():
        count = 0

        def step():
            nonlocal count
            count += 1
            return count

        return step

    first, second = counter(), counter()
    return first(), first(), second()


def bump():
    global COUNT
    COUNT += 1


def known_global():
    bump()
    bump()
    return COUNT


def known_recursion():
    def factorial(n):
        return 1 if n < 2 else n * factorial(n - 1)

    return factorial(5)


def covered_deep_recursion():
    def total(n):
        return 0 if n == 0 else n + total(n - 1)

    return total(40)


def known_partial():
    inner = partial(signature, 1, c=5, d=6)
    return partial(inner, 2, d=7)(), inner.keywords, inner.args, inner.func is signature


def doubled(function):
    @wraps(function)
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)

    return wrapper


def added(amount):
    return lambda function: lambda x: function(x) + amount


@doubled
@added(1)
def decorated(x):
    return x


@doubled
def named(x):
    return x


@functools.lru_cache(maxsize=None)
def cached(x):
    return x + 1


def known_decorators_apply_inside_out():
    return decorated(3), named.__name__, named.__wrapped__(3), cached(1)


def known_function_attributes():
    def function():
        pass

    function.flag = 3
    return function.flag, hasattr(function, "other"), getattr(function, "other", 0), callable(function), callable(3)


def pairs(n):
    for i in range(n):
        yield i, i * i
    yield from [(-1, -1)]


def known_generators():
    generator = pairs(2)
    return list(pairs(3)), next(generator), next(generator), next(iter([]), "empty"), dict(pairs(1))


def known_reduce_and_map():
    return functools.reduce(lambda a, b: a * b, [2, 3, 4]), list(map(lambda a, b: a + b, [1, 2], [3, 4]))


def known_keywords_are_copied():
    def take(**options):
        return options.pop("a")

    given = {"a": 1}
    return take(**given), given


def known_like_calls_in_a_long_run_keep_their_effects():
    log = []

    def note(x):
        log.append(x)

    def fresh(x):
        return [x]

    for _ in range(200):
        size = 1
        size += 1
    note(1), note(1)
    first, second = fresh(1), fresh(1)
    first.append(2)
    return log, second


def covered_a_call_in_a_long_run_sees_a_changed_variable():
    state = {"scale": 1}

    def scaled(x):
        return x * state["scale"]

    for _ in range(200):
        size = 1
        size += 1
    first = scaled(2)
    state["scale"] = 5
    return first, scaled(2)
