import pytest

from tests.server.samples import AWKWARD, CLEAN, LAMBDA, MODEL

IMPORTS = "%matplotlib inline\n!pip list\nfrom torch import nn"
CLASS = AWKWARD.removeprefix("from torch import nn\r\n")


def open_notebook(editor, path, texts):
    cells = [f"vscode-notebook-cell:{path.as_uri().removeprefix('file://')}#c{index}" for index in range(len(texts))]
    notebook = {
        "uri": path.as_uri(),
        "notebookType": "jupyter-notebook",
        "version": 1,
        "cells": [{"kind": 2, "document": cell} for cell in cells],
    }
    items = [editor.item(cell, text) for cell, text in zip(cells, texts)]
    editor.notify("notebookDocument/didOpen", {"notebookDocument": notebook, "cellTextDocuments": items})
    return cells


def change(editor, path, **cells):
    document = {"uri": path.as_uri(), "version": 2}
    editor.notify("notebookDocument/didChange", {"notebookDocument": document, "change": {"cells": cells}})


def test_finding_and_fixes_land_in_the_right_cell(editor, folder):
    path = folder / "train.ipynb"
    first, second = open_notebook(editor, path, [IMPORTS, CLASS])
    assert editor.pull(first) == []
    [finding] = editor.pull(second)
    assert editor.covered(CLASS, finding["range"]) == LAMBDA

    fixed = {second: CLASS.replace(LAMBDA, "nn.Identity()")}
    assert editor.edited(editor.actions(second, finding)[0]["edit"]) == fixed
    [fix_all] = editor.actions(first, finding, only=["notebook.source.fixAll"])
    assert editor.edited(editor.request("codeAction/resolve", fix_all)["edit"]) == fixed

    # A range after a form feed and an emoji, as VS Code sends it.
    edit = {"document": {"uri": second, "version": 2}, "changes": [{"range": finding["range"], "text": "nn.ReLU()"}]}
    change(editor, path, textContent=[edit])
    assert editor.pull(second) == []


def test_cells_are_added_and_removed(start, folder):
    editor = start(pull=False)
    path = folder / "train.ipynb"
    [first] = open_notebook(editor, path, [CLEAN])
    added = first.replace("#c0", "#c1")
    splice = {"start": 1, "deleteCount": 0, "cells": [{"kind": 2, "document": added}]}
    item = editor.item(added, MODEL.removeprefix("from torch import nn\n").replace("Net", "Other"))
    change(editor, path, structure={"array": splice, "didOpen": [item]})
    assert [finding["code"] for finding in editor.pushed(added)["diagnostics"]] == ["ML301"]

    # Without the first cell's import, `nn` is unknown.
    change(editor, path, structure={"array": {"start": 0, "deleteCount": 1}, "didClose": [{"uri": first}]})
    assert editor.pushed(added)["diagnostics"] == []


@pytest.mark.parametrize("resolve", [True, False])
def test_fix_all_asked_in_every_cell_is_one_versioned_edit(start, folder, resolve):
    editor = start(resolve=resolve)
    model = MODEL.removeprefix("from torch import nn\n")
    cells = open_notebook(editor, folder / "train.ipynb", [IMPORTS, model, model.replace("Net", "Other"), "m = Net()"])
    [finding] = editor.pull(cells[1])
    [action] = [action for cell in cells for action in editor.actions(cell, finding, only=["source.fixAll"])]
    edit = (editor.request("codeAction/resolve", action) if resolve else action)["edit"]
    assert [change["textDocument"]["version"] for change in edit["documentChanges"]] == [1, 1]
    assert editor.edited(edit) == {cell: editor.texts[cell].replace(LAMBDA, "nn.Identity()") for cell in cells[1:3]}
