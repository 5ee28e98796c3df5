"""Sizes and predicates against plain integers."""

import gc
import itertools
import operator
import random
import weakref

import pytest

from modellint.shapes import (
    NO_FACTS,
    UNKNOWN,
    VARYING,
    Answer,
    Asking,
    Axis,
    Context,
    Fault,
    Meta,
    Mismatch,
    Source,
    Symbol,
    compare,
    eq,
    ge,
    gt,
    le,
    maximum,
    minimum,
    ne,
)
from modellint.shapes.memos import forget_arithmetic
from modellint.shapes.predicates import RELATIONS, holds_for
from modellint.shapes.sizes import STEADY, substitute

height, width = Symbol("height", example=32), Symbol("width", example=24)
POINTS = [{height: h, width: w} for h, w in itertools.product((1, 2, 3, 4, 7, 8, 12, 33), (1, 2, 5, 6, 16))]


def random_size(rng, depth):
    """A size, and the same as a function of plain numbers."""
    if not depth:
        leaf = rng.choice([height, height, width, rng.randint(-3, 8)])
        return leaf, lambda point: point.get(leaf, leaf)
    (left, first), (right, second) = random_size(rng, depth - 1), random_size(rng, rng.randrange(depth))
    function = rng.choice([operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, minimum, maximum])
    if function in (operator.floordiv, operator.mod):
        right = rng.choice([2, 2, 3, 4, -2, width])
        return function(left, right), lambda point: function(first(point), point.get(right, right))
    return function(left, right), lambda point: function(first(point), second(point))


def random_predicate(rng):
    return compare(rng.choice(list(RELATIONS)), random_size(rng, rng.randint(0, 2))[0], random_size(rng, 1)[0])


def test_arithmetic_and_bounds_agree_with_integers():
    rng = random.Random(0)
    for _ in range(400):
        size, function = random_size(rng, 3)
        low, high = NO_FACTS.bounds(size)
        for point in rng.sample(POINTS, 6):
            names = {symbol.text: value for symbol, value in point.items()}
            assert substitute(size, point.get) == function(point) == eval(str(size), names), size
            assert low <= function(point) <= high, size


def test_what_is_proved_holds_wherever_the_facts_do():
    rng, proved = random.Random(1), 0
    for _ in range(600):
        given, asked = [random_predicate(rng), random_predicate(rng)], random_predicate(rng)
        answer = NO_FACTS.assume(given[0]).assume(given[1]).prove(asked)
        if answer is not None and not isinstance(asked, bool):
            proved += 1
            for point in POINTS:
                if all(holds_for(fact, point) for fact in given):
                    assert holds_for(asked, point) == answer, (given, asked, point)
    assert proved > 100


@pytest.mark.parametrize(
    ("size", "text"),
    [
        ((height + 2 - 3) // 2 + 1, "(height + 1) // 2"),
        (((height + 1) // 2 + 1) // 2, "(height + 3) // 4"),
        (height // 2 * 2, "2 * (height // 2)"),
        ((height + 1) * (width + 1) * 8 // (width + 1), "8 * height + 8"),
        (3 - height, "3 - height"),
        (height * 4 % 2, "0"),
    ],
)
def test_sizes_print_simply(size, text):
    assert str(size) == text


@pytest.mark.parametrize(
    ("given", "asked", "answer"),
    [
        (gt(height, 4), gt(height, 2), True),
        (True, le(height // 2, height), True),
        (True, eq(2 * height, 2 * width + 1), False),
        (True, le(minimum(height, 8), height), True),
        (eq(height % 4, 0), eq(height // 2 * 2, height), True),
        (eq(height // 2 * 2, height), eq(height % 2, 0), True),
        (eq(height, width), eq(height * 2, width + height), True),
        (ne(height, width), eq(width, height), False),
        (ge(height // 2, 4), ge(height, 8), True),
        (gt(height, 2), gt(height, 4), None),
    ],
)
def test_facts_imply(given, asked, answer):
    assert NO_FACTS.assume(given).prove(asked) is answer


def test_five_answers():
    count = Symbol("n", Source.DATA, low=0)
    assert NO_FACTS.decide(ge(count, 0)) == (Answer.TRUE, True)
    assert NO_FACTS.decide(eq(height, 0)) == (Answer.FALSE, False)
    assert NO_FACTS.decide(gt(height, width)) == (Answer.GUARD, True)
    assert NO_FACTS.decide(gt(count, 2)) == (Answer.DATA, None)
    assert NO_FACTS.assume(eq(UNKNOWN, 2)).decide(eq(UNKNOWN, UNKNOWN)) == (Answer.UNKNOWN, None)


def test_a_join_goes_by_axis_and_keeps_data_dependence():
    count = Symbol("n", Source.DATA, low=0)
    assert Meta((count, 4, 2)).join(Meta((height, 4, 3))).sizes == (VARYING, 4, STEADY)
    joined = Meta((count, 4)).join(Meta((4,)))
    assert (str(joined), joined.data_dependent) == ("[..., 4]", True)


def test_a_requirement_is_a_guard_or_a_mismatch():
    ctx = Context()
    assert ctx.same(Axis(height), Axis(32), Fault.WIDTH, "{0} is not {1}") == 32
    assert [(question.asking, str(question.test)) for question in ctx.questions] == [(Asking.REQUIRE, "height == 32")]
    with pytest.raises(Mismatch, match="`width` is not 32"):
        ctx.same(Axis(width), Axis(32), Fault.WIDTH, "{0} is not {1}")


def test_forgotten_arithmetic_keeps_no_origin_alive():
    class Origin:
        pass

    origin = Origin()
    size = Symbol("n", origin=origin)
    origin.sizes = [size * 2 + 1, (size + 1) // 3, size % 5]
    NO_FACTS.decide(gt(size * 2, 7))
    alive = weakref.ref(origin)
    del origin, size
    forget_arithmetic()
    gc.collect()
    assert alive() is None
