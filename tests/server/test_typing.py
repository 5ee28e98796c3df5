"""What the editor shows while a line is half typed."""

from tests.server.samples import BRANCHING, LAMBDA, MODEL, TRACING_SCRIPT

HALF_TYPED = BRANCHING.replace("x = -x", "x =")


def lines_of(editor, uri, code):
    return [editor.covered(editor.texts[uri], item["range"]) for item in editor.pull(uri) if item["code"] == code]


def titles(editor, uri):
    return [(editor.covered(editor.texts[uri], lens["range"]), lens["command"]["title"]) for lens in editor.lenses(uri)]


def test_findings_and_lens_stay_while_the_method_does_not_parse(editor, write):
    write("train.py", TRACING_SCRIPT)
    uri = editor.open(write("model.py", BRANCHING))
    lenses = titles(editor, uri)
    for typed in ("x =", "x = x", "x = x *", "x = (x *", "x = x * 2"):
        editor.change(uri, BRANCHING.replace("x = -x", typed))
        editor.touched(write("model.py", editor.texts[uri]))
        assert lines_of(editor, uri, "ML401") == ["x.sum() > 0"], typed
        assert titles(editor, uri) == lenses, typed
    assert editor.codes(uri) == ["ML401"]


def test_a_kept_finding_moves_with_its_line_has_no_actions_and_goes_with_an_edit_to_it(editor, write):
    write("train.py", TRACING_SCRIPT)
    uri = editor.open(write("model.py", BRANCHING))
    editor.pull(uri)
    for text in (HALF_TYPED, "# moved\n\n" + HALF_TYPED):
        editor.change(uri, text)
        assert lines_of(editor, uri, "ML401") == ["x.sum() > 0"]
    [kept] = [item for item in editor.pull(uri) if item["data"]["kept"]]
    assert editor.actions(uri, kept) == []
    editor.change(uri, editor.texts[uri].replace("x.sum() > 0", "self.training"))
    assert editor.codes(uri) == ["ML901"]


def test_a_half_typed_script_keeps_the_findings_of_its_model(editor, write):
    script, model = editor.open(write("train.py", TRACING_SCRIPT)), editor.open(write("model.py", BRANCHING))
    editor.pull(model)
    editor.change(script, TRACING_SCRIPT.replace("Net())", "Net(), concrete_args="))
    assert editor.codes(model) == ["ML401"]
    editor.change(script, "print('nothing')\n")
    assert editor.codes(model) == []


def test_nothing_is_kept_across_a_change_of_settings_or_of_closed_files(editor, write):
    for change in (lambda: editor.configure(ignore=["ML401"]), lambda: editor.touched(write("train.py", ""))):
        editor.configure()
        editor.touched(write("train.py", TRACING_SCRIPT))
        uri = editor.open(write("model.py", BRANCHING))
        editor.pull(uri)
        editor.change(uri, HALF_TYPED)
        assert "ML401" in editor.codes(uri)
        change()
        assert editor.codes(uri) == ["ML901"]


def test_a_finding_that_is_mended_goes_although_another_method_is_broken(editor, write):
    uri = editor.open(write("model.py", MODEL))
    editor.pull(uri)
    broken = MODEL + "\n    def predict(self, x\n"
    editor.change(uri, broken)
    assert "ML301" in editor.codes(uri)
    editor.change(uri, broken.replace(LAMBDA, f"{LAMBDA}\n        self.act = nn.ReLU()"))
    assert editor.codes(uri) == ["ML901"]
