"""A frozen ONNX file is recognised, however its path reaches the compiler."""

from pathlib import Path

from tests.proofs.labels import ENTRY, parse

EXAMPLES = Path(__file__).parents[3] / "examples" / "toolchains"


def check(linter, files, needs=""):
    case = parse("project", {**files, ENTRY: f"{files[ENTRY]}# needs: {needs}\n"})
    return linter.findings([case], None)[case]


def place(finding):
    return Path(finding["filename"]).name, finding["location"]["row"]


def test_frozen_shape_of_a_file_from_the_command_line(linter):
    text = (EXAMPLES / "nncase_buckets.py").read_text("utf-8")
    lines = [line for line in text.splitlines(keepends=True) if "torch.onnx.export" not in line]
    script = "import sys\n" + "".join(lines).replace('"scorer.onnx"', "path").replace("main():", "main(path):")
    (finding,) = check(linter, {ENTRY: script.replace("    main()", "    main(sys.argv[1])")})
    assert (finding["code"], finding["severity"]) == ("ML801", "warning")


def test_frozen_file_whose_path_went_through_a_branch(linter):
    script = """\
import sys

import nncase
import onnx
import onnxsim

path = sys.argv[1]
if path.endswith(".onnx"):
    slim, _ = onnxsim.simplify(onnx.load(path), overwrite_input_shapes={"x": [1, 64]})
    path += ".slim"
    onnx.save(slim, path)
options = nncase.CompileOptions()
options.shape_bucket_enable = True
options.shape_bucket_range_info = {"frames": [1, 64]}
compiler = nncase.Compiler(options)
compiler.import_onnx(open(path, "rb").read(), nncase.ImportOptions())
compiler.compile()
"""
    (finding,) = check(linter, {ENTRY: script})
    assert (finding["code"], place(finding)) == ("ML801", (ENTRY, 9))
    assert check(linter, {ENTRY: script.replace("overwrite_input", "test_input")}) == []
