from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest
from markdown_it import MarkdownIt

from tests.server.samples import AWKWARD, BRANCHING, CLEAN, LAMBDA, MODEL, TRACING_SCRIPT


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_finding_is_tight_and_its_fix_removes_it(start, write, encoding):
    editor = start(encoding=encoding)
    uri = editor.open(write("model.py", AWKWARD))
    [finding] = editor.pull(uri)
    assert editor.encoding == encoding
    assert (finding["code"], finding["severity"], finding["source"]) == ("ML301", 2, "modellint")
    assert editor.covered(AWKWARD, finding["range"]) == LAMBDA

    [fix] = [action for action in editor.actions(uri, finding) if action.get("isPreferred")]
    editor.apply(fix["edit"])
    assert editor.texts[uri] == AWKWARD.replace(LAMBDA, "nn.Identity()")
    assert editor.pull(uri) == []
    assert editor.drain("textDocument/publishDiagnostics") == []


def test_client_that_cannot_pull_gets_pushes(start, write):
    editor = start(abilities={})
    uri = editor.open(write("model.py", MODEL))
    assert [item["code"] for item in editor.pushed(uri)["diagnostics"]] == ["ML301"]
    editor.change(uri, CLEAN)
    assert editor.pushed(uri) == {"uri": uri, "version": 2, "diagnostics": []}
    editor.change(uri, MODEL)
    assert editor.pushed(uri)["diagnostics"]
    editor.close(uri)
    assert editor.pushed(uri)["diagnostics"] == []


def test_related_locations_lead_to_the_call_in_an_unopened_script(editor, write):
    script = TRACING_SCRIPT.replace("traced = ", 'print("😀 模型"); traced = ')
    path = write("train.py", script)
    [finding] = editor.pull(editor.open(write("model.py", BRANCHING)))
    assert finding["severity"] == 1
    assert "fx" in finding["message"]
    places = [related["location"] for related in finding["relatedInformation"]]
    calls = [editor.covered(script, place["range"]) for place in places if place["uri"] == path.as_uri()]
    assert "torch.fx.symbolic_trace(Net())" in calls


@pytest.mark.parametrize("cache_is_writable", [True, False])
def test_link_opens_the_rules_page_and_the_project_is_left_alone(start, write, folder, tmp_path, cache_is_writable):
    if not cache_is_writable:
        (tmp_path / "cache").write_text("a file where the folder should be")
    editor = start(env={"TMPDIR": str(tmp_path)})
    [finding] = editor.pull(editor.open(write("model.py", MODEL)))
    page = Path(url2pathname(urlparse(finding["codeDescription"]["href"]).path)).read_text("utf-8")
    assert page.startswith("# ML301 stored-lambda\n")
    assert "## Use instead" in page
    assert [path.name for path in folder.iterdir()] == ["model.py"]


def test_half_typed_method_keeps_the_other_findings(editor, write):
    uri = editor.open(write("model.py", MODEL))
    for tail in ("\n    def predict(self, x", "\n    def predict(self, x):\n        return self.fc(x, ["):
        editor.change(uri, MODEL + tail)
        assert "ML301" in editor.codes(uri)


def test_byte_order_mark_in_the_buffer(editor, write):
    text = "\ufeff" + MODEL
    uri = editor.open(write("model.py", text))
    [finding] = editor.pull(uri)
    editor.command("modellint.server.fixAll", uri)
    assert editor.covered(text, finding["range"]) == LAMBDA
    assert editor.edited(editor.receive("workspace/applyEdit")["edit"]) == {uri: "\ufeff" + CLEAN}


def test_hover_explains_the_finding_and_nothing_else(editor, write):
    uri = editor.open(write("model.py", AWKWARD))
    [finding] = editor.pull(uri)

    answer = editor.hover(uri, finding["range"]["start"])
    assert answer["range"] == finding["range"]
    for part in ("ML301 stored-lambda", "`pickle`", "Safe fix", finding["codeDescription"]["href"]):
        assert part in answer["contents"]["value"]
    assert editor.hover(uri, {"line": 0, "character": 2}) is None
    assert editor.hover(uri, {"line": 9999, "character": 0}) is None


@pytest.mark.parametrize("ticks", ["", "`", "``", "`a`", "`\n\n# "])
def test_markup_in_a_name_stays_text_in_the_hover(editor, write, ticks):
    name = f"a{ticks}![i](http://example.invalid/i.png)<b>~~x~~"
    code = MODEL.replace(f"self.act = {LAMBDA}", f"setattr(self, {name!r}, {LAMBDA})")
    uri = editor.open(write("model.py", f"import pickle\n{code}\npickle.dumps(Net())\n"))
    text = editor.hover(uri, editor.pull(uri)[0]["range"]["start"])["contents"]["value"]
    html = MarkdownIt().enable("strikethrough").render(text)
    assert "example.invalid" in html
    assert [tag for tag in ("<img", "<b>", "<s>", "<h1", 'href="http') if tag in html] == []


def test_hover_is_plain_text_for_a_client_without_markdown(start, write):
    editor = start(abilities={"textDocument": {"diagnostic": {}, "hover": {"contentFormat": ["plaintext"]}}})
    uri = editor.open(write("model.py", MODEL))
    contents = editor.hover(uri, editor.pull(uri)[0]["range"]["start"])["contents"]
    assert contents["kind"] == "plaintext"
    assert contents["value"].startswith("ML301 stored-lambda\n")
    assert "\nSafe fix: " in contents["value"]
