"""Which finding a real failure confirms, and which failure no finding predicted."""

from modellint.findings import Finding, Location, Position, Related
from modellint.verify.judge import judge
from modellint.verify.results import Check, Fault, Run

FILE = "/project/model.py"
CONVERTS = Check("converts", "ok")


def place(row, file=FILE):
    return Location(file, Position(row, 1), Position(row, 9))


def finding(row, name="some-rule", *, silent=False, severity="warning", **fields):
    return Finding("ML400", name, severity, "", ("fx",), silent, place(row), symbol="Net.forward", **fields)


def raises(*lines):
    return Check("converts", "raises", faults=(Fault("TraceError", lines),))


def differs(name):
    return Check(name, "differs", faults=(Fault("off"),))


def judged(checks, *findings):
    run = Run("torch", "2", "Net", FILE, FILE, {FILE: set(range(10, 20))}, "", {"fx": tuple(checks)})
    result = judge("fx", run, findings)
    return [prediction.standing for prediction in result.predictions], [surprise.check for surprise in result.surprises]


def test_only_the_first_blocker_is_confirmed():
    standings, surprises = judged([raises((FILE, 11), (FILE, 15))], finding(11), finding(15), finding(30))
    assert (standings, surprises) == (["confirmed", "not reached", "not reproduced"], [])


def test_cause_in_an_installed_package():
    cause = Related(place(7, "/site/lib.py"), "here")
    assert judged([raises(("/site/lib.py", 7))], finding(11, related=(cause,))) == (["confirmed"], [])


def test_failure_on_another_line_is_not_predicted():
    assert judged([raises((FILE, 12))], finding(11)) == (["not reached"], ["converts"])


def test_silent_finding_needs_its_own_comparison():
    frozen, folded = finding(11, "training-flag-frozen", silent=True), finding(12, "buffer-folded", silent=True)
    assert judged([CONVERTS, differs("modes")], frozen, folded) == (["confirmed", "not reproduced"], [])
    assert judged([CONVERTS, differs("keys")], frozen, folded) == (["not reproduced", "confirmed"], [])
    assert judged([CONVERTS, differs("outputs")], frozen, folded) == (["not reproduced"] * 2, ["outputs"])


def test_wrong_outputs_are_reported_once():
    assert judged([CONVERTS, differs("outputs"), differs("modes"), differs("batch")]) == ([], ["outputs"])


def test_info_is_shown_only_when_confirmed():
    frozen_shape = finding(11, silent=True, severity="info")
    assert judged([CONVERTS], frozen_shape) == ([], [])
    assert judged([CONVERTS, differs("batch")], frozen_shape) == (["confirmed"], [])


def test_failure_without_a_line_confirms_no_guess():
    assert judged([raises()], finding(11)) == (["confirmed"], [])
    assert judged([raises()], finding(11), finding(12)) == (["not reached"] * 2, ["converts"])


def test_wrong_copy_may_raise_on_any_line():
    later = Check("outputs", "raises", faults=(Fault("KeyError", ((FILE, 18),)),))
    assert judged([CONVERTS, later], finding(11, silent=True), finding(12)) == (["confirmed", "not reproduced"], [])


def test_shared_caller_confirms_nothing():
    caller = Related(place(15), "called from Net.forward")
    assert judged([raises((FILE, 12), (FILE, 15))], finding(11, related=(caller,))) == (["not reached"], ["converts"])
