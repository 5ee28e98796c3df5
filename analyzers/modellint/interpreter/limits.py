"""Every limit that can change a result. Code that hits one is exact all the same, or calls `vm.give_up`."""

from __future__ import annotations

import sys
from typing import NamedTuple


class Limits(NamedTuple):
    # Shortcuts, which trade completeness for speed. `exact` switches them off.
    summarise_after: int = 200
    """Steps after which like layers and like calls are worked out once. See `summaries`."""
    detours: int = 1_000
    """Steps spent on other ways than the first, after which a model's code takes only the first."""
    short_way: int = 100
    """Steps after which the code around a model takes no further way either, once `detours` is used up."""
    candidates: int = 6
    """Whole models among which the code around them chooses. Up to so many, `detours` leaves out none."""
    errands_after: int = 12_000
    """Steps after which a call that neither builds nor ships a model gets only `errand_steps`. See `errands`."""
    aimless_steps: int = 12_000
    """After which a function that nothing calls ends, if it has built next to no layer and its file calls no tool."""
    aimless_module_steps: int = 60_000
    counting: int = 1_000
    """Steps after which a long loop over a `range` that builds nothing goes on as one of unknown length."""
    builds: int = 12
    """Ways of building one class that get a verdict of their own, in one file."""
    few_factories: int = 4
    """In a file with more functions that build models, only some are evaluated. See `engine.factories`."""
    few_factories_steps: int = 6_000
    any_factory_steps: int = 1_000
    new_factory_steps: int = 3_000

    # Budgets, in steps, which make every evaluation end. `exact` raises them.
    entry_steps: int = 60_000
    module_steps: int = 150_000
    """For a file's own statements, which may train a model before they ship it."""
    errand_steps: int = 1_500
    tool_steps: int = 30_000
    facade_steps: int = 2_000
    """For a run that the project does not make, of a layer that has only a `__call__`."""
    global_steps: int = 20_000
    """For one module variable or class member."""
    decorator_steps: int = 5_000

    rehearsal_steps: int = 60_000
    """For the dry run that tells what a converted model keeps of the original."""
    leftover_steps: int = 15_000
    """For the run that tells which graph values Paddle's conversion leaves on a layer."""
    blame_steps: int = 40
    """From a type test that a Proxy reverses to a `raise` that is put down to it."""

    # Bounds, which keep values small and the stack shallow. They hold in both modes.
    stage: int = 300
    """Steps after which an error in the code around a model ends only its function, and leaves a gap."""
    rounds: int = 64
    """Of a `while` loop whose test is known."""
    open_rounds: int = 5
    """Of a loop whose length is not known, until its values stop changing."""
    recursion: int = 6
    """Open calls of one function on the same objects."""
    calls: int = 64
    """Open calls in all."""
    star_modules: int = 400
    """Modules searched for a name that `import *` may have brought."""
    copy_depth: int = 1_000
    """Objects inside each other in what is deep-copied."""

    fixes: int = 200
    """Worked out for one function in one run, as each may have to read all of it."""
    repairs: int = 8
    """Times that FX starts again, to look behind a type test that raises."""
    script_calls: int = 40
    """Functions that TorchScript is compiling at once."""
    script_nesting: int = 4
    """Containers within containers, in an attribute whose TorchScript type is worked out."""

    @classmethod
    def exact(cls) -> Limits:
        fast, never = cls(), sys.maxsize
        budgets = {name: 50 * getattr(fast, name) for name in cls._fields if name.endswith("_steps")}
        shortcuts = dict.fromkeys(
            ("summarise_after", "detours", "errands_after", "builds", "counting", "few_factories"), never
        )
        budgets["few_factories_steps"] = never
        return fast._replace(**shortcuts, **budgets)


FAST = Limits()
EXACT_ADVICE = "Run with `--exact`, which is slower and goes further."
