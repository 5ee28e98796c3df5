"""Loops, exceptions, context managers, `match`, and conditions that nothing decides."""

# ruff: noqa
import contextlib


def known_loops():
    seen = []
    for i in range(6):
        if i == 1:
            continue
        if i == 4:
            break
        seen.append(i)
    else:
        seen.append("not reached")
    while i:
        i -= 3 if i > 3 else 1
    else:
        seen.append("else")
    return seen, i


def covered_long_loops():
    total, steps = 0, 0
    for i in range(1000):
        total += 1
    while steps < 100:
        steps += 1
    return total, steps


def known_boolean_operators_return_operands():
    return 0 or "a", 1 and [], None or 0, not "", 1 < 2 < 2, (y := 3) + y, "a" if [] else "b"


class Custom(ValueError):
    pass


def attempt(action):
    log = []
    try:
        action()
    except KeyError:
        log.append("key")
    except ValueError:
        log.append("value")
    except (IndexError, AttributeError):
        log.append("other")
    else:
        log.append("else")
    finally:
        log.append("finally")
    return log


def fail(error):
    if error == "custom":
        raise Custom("no")
    raise ValueError("no")


def known_handlers():
    actions = (lambda: 1, lambda: {"a": 1}["b"], lambda: fail("value"), lambda: [1][2], lambda: None.a)
    return [attempt(action) for action in actions]


def covered_handler_of_a_base_class():
    return attempt(lambda: fail("custom"))


def covered_failed_conversion():
    try:
        return int("same")
    except ValueError:
        return "text"


def covered_raise_again():
    try:
        try:
            fail("value")
        except ValueError:
            raise
    except ValueError:
        return "outer"


def covered_finally_runs_while_an_error_passes():
    log = []
    try:
        try:
            fail("value")
        finally:
            log.append("finally")
    except ValueError:
        log.append("caught")
    return log


def covered_missing_import():
    try:
        import no_such_package
    except ImportError:
        return "fallback"
    return "found"


class Scope:
    def __init__(self):
        self.log = []

    def __enter__(self):
        self.log.append("enter")
        return self.log

    def __exit__(self, *error):
        self.log.append("exit")


@contextlib.contextmanager
def given(value):
    yield value


def known_with():
    with Scope() as log:
        log.append("body")
        return list(log)


def covered_exit_and_generator_managers():
    with Scope() as log, given(3) as value:
        pass
    return log, value


def classify(value):
    match value:
        case 0 | 1:
            return "small"
        case None:
            return "none"
        case str():
            return "text"
        case int() if value > 9:
            return "large"
        case other:
            return other


def known_match():
    return [classify(value) for value in (1, None, "a", 10, 5)]


def covered_match_structures():
    match [1, {"a": 2}]:
        case [first, {"a": second}]:
            return first + second
    return 0


def open_branches(a, b):
    if a:
        kind = "x"
    elif b:
        kind = "y"
    else:
        kind = None
    return kind, ("p" if a and not b else "q")


def open_early_returns(a, b):
    if a:
        return "first"
    for name in ("x", "y"):
        if b:
            return name
    return None


def open_break_and_continue(a, b):
    last = "none"
    for name in ("x", "y", "z"):
        if a and name == "x":
            continue
        last = name
        if b:
            break
    return last


def open_loop_else(a):
    for name in ("x", "y"):
        if a:
            break
    else:
        name = "else"
    return name


def open_continue_skips_an_assignment(a):
    kind = "before"
    for name in ("x", "y"):
        if a:
            continue
        kind = name
    return kind


def open_list_grows(a, b):
    layers = ["conv"]
    if a:
        layers.append("norm")
    if b:
        layers += ["act"]
    return layers, len(layers)


def open_dict_changes(a, b):
    options = {"act": "relu", "norm": "batch"}
    if a:
        options["drop"] = "path"
    if b:
        del options["norm"]
    return options, options.get("drop", "none"), options.pop("norm", "gone"), "drop" in options


def open_attributes(a):
    scope = Scope()
    if a:
        scope.extra = "set"
    return getattr(scope, "extra", "unset"), hasattr(scope, "extra")


def open_raise_ends_one_way(a):
    try:
        if a:
            raise KeyError
        return "passed"
    except KeyError:
        return "caught"


def open_callee(a):
    function = (lambda: "x") if a else (lambda: "y")
    return function()


def open_closure_written_in_a_branch(a):
    kind = "before"

    def change():
        nonlocal kind
        if a:
            kind = "after"

    change()
    return kind


def open_filtered_comprehension(a):
    names = [name for name in ("x", "y") if a or name == "x"]
    return names, len(names), names[-1]


def open_keywords(a):
    def build(act="relu", **rest):
        return act

    return build(**({"act": "gelu"} if a else {}))


def open_alias_written(a):
    first, second = {"k": "one"}, {"k": "two"}
    (first if a else second)["k"] = "new"
    return first["k"], second["k"]


def open_alias_attribute_written(a):
    first, second = Scope(), Scope()
    first.kind = second.kind = "old"
    (first if a else second).kind = "new"
    return first.kind, second.kind


def open_while(a):
    kind, again = "start", a
    while again:
        kind, again = "looped", False
    return kind


def open_narrowing(a):
    size = None if a else (1, 2)
    size = size or "default"
    return "pair" if isinstance(size, tuple) else size


@contextlib.contextmanager
def switched(state, how):
    def restore():
        return state.append("off")

    if how == "skip":
        yield
        state.append("skipped")
        return
    state.append("on")
    try:
        with given(1):
            yield
    finally:
        restore()


def known_manager_that_yields_in_a_branch_or_a_block():
    state = []
    for how in ("skip", "switch"):
        with switched(state, how):
            state.append("body")
    return state


@contextlib.contextmanager
def perhaps_switched(state, flag):
    if flag:
        state.append("on")
        yield
        state.append("off")
    else:
        yield


def open_manager_that_yields_on_either_way(flag):
    state = []
    with perhaps_switched(state, flag):
        inside = list(state)
    return inside, state
