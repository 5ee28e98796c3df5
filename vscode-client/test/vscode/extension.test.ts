import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import { test } from "node:test";
import { eventually, VSCode } from "./harness";

const LAMBDA = "lambda x: x";
const MODEL = `from torch import nn


class Classifier(nn.Module):
    def __init__(self, width=64, classes=10):
        super().__init__()
        self.body = nn.Linear(width, width)
        self.norm = ${LAMBDA}
        self.head = nn.Linear(width, classes)

    def forward(self, x):
        return self.head(self.norm(self.body(x)))
`;
const ENCODER = `from torch import nn


class Encoder(nn.Module):
    def __init__(self, classes=10):
        super().__init__()
        self.stem = nn.Conv2d(3, 64, 2, stride=2)
        self.embed = nn.Linear(64, 128)
        self.head = nn.Linear(128, classes)

    def forward(self, images):
        x = self.stem(images).relu()
        pooled = x.mean((2, 3))
        features = self.embed(pooled).relu()
        logits = self.head(features)
        return logits
`;
const CLASS = MODEL.slice(MODEL.indexOf("class "));
const FIXED = MODEL.replace(LAMBDA, "nn.Identity()");
const NOTEBOOK = notebook(["%matplotlib inline\nfrom torch import nn", CLASS]);

/** A cell that starts with `# ` is Markdown. */
function notebook(sources: string[]): string {
  const cells = sources.map((source) =>
    source.startsWith("# ")
      ? { cell_type: "markdown", source, metadata: {} }
      : { cell_type: "code", source, metadata: {}, outputs: [], execution_count: null },
  );
  return JSON.stringify({ nbformat: 4, nbformat_minor: 4, metadata: { language_info: { name: "python" } }, cells });
}

function model(name: string, factor: number): string {
  return `class ${name}(nn.Module):\n    def __init__(self):\n        super().__init__()\n        self.b = lambda x: x * ${factor}`;
}

function cellsOf(text: string): string[] {
  return (JSON.parse(text) as { cells: { source: string | string[] }[] }).cells.map((cell) => [cell.source].flat().join(""));
}

test("the bundled server shows a finding, and its quick-fix reaches the disk", () =>
  VSCode.run("bundle", async (code) => {
    code.write("model.py", MODEL);
    code.write("teacher.py", MODEL);
    code.write("explore.ipynb", NOTEBOOK);
    await code.start({ file: "model.py", python: code.environment("bare") });
    await code.status("running");
    await code.squiggles(1);
    await code.find(".codelens-decoration", /pickle:\s1\sblocker/).waitFor();
    await eventually("the log names the bundle", () => code.log().includes("Starting the bundled server"));

    await code.command("View: Focus Problems");
    await code.find(".markers-panel .monaco-list-row", "ML301").waitFor();
    await eventually("the hover explains the finding", async () => {
      await code.clickSquiggle();
      await code.command("Show or Focus Hover");
      await code.expect(".monaco-hover", "stored-lambda");
    });
    await code.screenshot("hover");
    await code.openQuickFix("nn.Identity");
    await code.screenshot("quick-fix");
    await code.page.keyboard.press("Enter");
    await code.squiggles(0);
    await code.saveUntil("model.py", (text) => text === FIXED);
    await code.find(".codelens-decoration", /pickle:\sclear/).waitFor();

    await code.command("modellint: Check Workspace");
    await code.find(".markers-panel .monaco-list-row", "teacher.py").waitFor();
    await code.screenshot("workspace");
    await code.find(".markers-panel .monaco-link", "ML301").click();
    await code.find(".tab.active", "ML301-stored-lambda.md").waitFor();
    await eventually("the rule's page is rendered", () => code.rendersHeading("ML301 stored-lambda"));
    await code.screenshot("rule");

    await code.command("modellint: Restart Server");
    await eventually("it starts again", () => code.log().split("Starting the bundled server").length === 3);
    await code.pick("teacher.py", "teacher.py");
    await code.squiggles(1);
    await code.command("modellint: Apply All Safe Fixes");
    await code.squiggles(0);
    await code.saveUntil("teacher.py", (text) => text === FIXED);

    await code.command("View: Toggle Panel Visibility");
    await code.pick("explore.ipynb", "explore.ipynb");
    await code.squiggles(1);
    await code.openQuickFix("nn.Identity");
    await code.screenshot("notebook");
    await code.page.keyboard.press("Enter");
    await code.squiggles(0);
    await code.saveUntil("explore.ipynb", (text) => text.includes("nn.Identity()") && text.includes("%matplotlib"));
  }));

for (const kind of ["source.fixAll", "notebook.source.fixAll.modellint"]) {
  test(`${kind} on save fixes a notebook once, as the command line does`, () =>
    VSCode.run(kind, async (code) => {
      const sources = ["# Two models", "from torch import nn", model("NB", 2), model("Other", 3), "m = NB()"];
      const expected = cellsOf(code.fixedByCommandLine("book.ipynb", notebook(sources)));
      assert.doesNotMatch(expected.join("\n"), /lambda/);
      code.write("book.ipynb", notebook(sources));
      code.write("model.py", MODEL);
      const onSave = { "notebook.codeActionsOnSave": { [kind]: "explicit" }, "editor.codeActionsOnSave": { "source.fixAll": "explicit" } };
      await code.start({ file: "model.py", python: code.environment("bare"), settings: onSave });
      await code.squiggles(1);
      await code.clickSquiggle();
      await code.saveUntil("model.py", (text) => text === FIXED);

      await code.pick("book.ipynb", "book.ipynb");
      await code.squiggles(2);
      await code.clickSquiggle();
      await code.page.keyboard.press("End");
      await code.page.keyboard.type("0");
      await code.find(".view-line", /x\s\*\s20/).waitFor();
      // One save only: a second could hide that the first did too little.
      await code.page.keyboard.press("Control+s");
      await eventually("the notebook is saved", () => cellsOf(code.read("book.ipynb")).join("").includes("* 20"));
      await code.screenshot(kind);
      assert.deepEqual(cellsOf(code.read("book.ipynb")), expected.map((source) => source.replace("* 2", "* 20")));
    }));
}

test("findings follow typing, the files on disk and the configuration", () =>
  VSCode.run("project", async (code) => {
    const branch = "        if x.sum() > 0:\n            x = -x\n";
    const script = "import torch.fx\nfrom model import Classifier\n\ntorch.fx.symbolic_trace(Classifier())\n";
    code.write("model.py", FIXED.replace("        return", `${branch}        return`));
    const inside = path.dirname(code.write("scripts/trace.py", script));
    const outside = path.join(code.root, "outside");
    code.write("pyproject.toml", "");
    await code.start({ file: "model.py", python: code.environment("bare") });
    await code.squiggles(1);
    await code.find(".codelens-decoration", /fx:\s1\sblocker/).waitFor();

    await code.find(".view-line", /x\s=\s-x/).click();
    await code.page.keyboard.press("End");
    await code.page.keyboard.type(" *");
    await code.command("View: Focus Problems");
    await code.find(".markers-panel .monaco-list-row", "syntax error").waitFor();
    await code.find(".markers-panel .monaco-list-row", "ML401").waitFor();
    await code.find(".codelens-decoration", /fx:\s1\sblocker/).waitFor();
    await code.screenshot("half-typed");

    await code.find(".view-line", /x\s=\s-x/).click();
    await code.page.keyboard.press("End");
    await code.page.keyboard.type("2");
    await code.squiggles(1);

    // Nothing tells when VS Code has begun to watch files, so this first change is repeated.
    await eventually("the status bar warns", () => {
      code.write("pyproject.toml", '[tool.modellint]\ntargets = ["pikle"]\n');
      return code.expect('.statusbar-item[aria-label*="modellint warning"]');
    });
    await code.find(".codelens-decoration", "pickle").waitFor({ state: "hidden" });
    await code.command("modellint: Apply All Safe Fixes");
    await code.command("Notifications: Show Notifications");
    await code.find(".notifications-center .notification-list-item", /Nothing was fixed.*pikle/).waitFor();
    await code.screenshot("bad-configuration");
    code.write("pyproject.toml", "");
    await code.status("running");
    await code.squiggles(1);

    fs.renameSync(inside, outside);
    await code.squiggles(0);
    fs.renameSync(outside, inside);
    await code.squiggles(1);
  }));

test("shapes appear as hints and on hover, and a setting switches the hints off", () =>
  VSCode.run("shapes", async (code) => {
    code.write("model.py", ENCODER);
    const settings = { "editor.inlayHints.maximumLength": 0, "editor.codeLens": false, "editor.occurrencesHighlight": "off" };
    await code.start({ file: "model.py", python: code.environment("bare"), settings });
    const hinted = code.find(".view-line", /x\s*\[batch,\s64,\sheight\s\/\/\s2,\swidth\s\/\/\s2\]\s*=/);
    await hinted.waitFor();
    await code.screenshot("hints");

    await eventually("the hover gives the shape", async () => {
      await code.find(".view-line", /return\slogits/).click();
      await code.page.keyboard.press("End");
      await code.page.keyboard.press("ArrowLeft");
      await code.command("Show or Focus Hover");
      await code.expect(".monaco-hover", /logits:\s\[batch,\s10\]/);
    });
    await code.screenshot("shape-hover");

    code.write(".vscode/settings.json", JSON.stringify({ "modellint.inlayHints": false }));
    await hinted.waitFor({ state: "hidden" });
  }));

test("Explain Traceback goes to the line, from the selection and from the clipboard", () =>
  VSCode.run("explain", async (code) => {
    const log = [
      "Traceback (most recent call last):",
      '  File "/home/ci/app/save.py", line 4, in <module>',
      '    torch.save(Classifier(), "model.pt")',
      "AttributeError: Can't pickle local object 'Classifier.__init__.<locals>.<lambda>'",
    ];
    code.write("model.py", MODEL);
    code.write("save.py", 'import torch\nfrom model import Classifier\n\ntorch.save(Classifier(), "model.pt")\n');
    code.write("job.log", log.map((line) => `12:00:01 [rank0]: ${line}\n`).join(""));
    await code.start({ file: "save.py", python: code.environment("bare") });
    await code.status("running");
    await code.pick("job.log", "job.log");
    await code.command("modellint: Explain Traceback", async () => {
      await code.find(".view-line", "Traceback").click();
      await code.page.keyboard.press("Control+a");
      await code.expect(".statusbar-item", "selected");
    });
    await code.find(".tab.active", "model.py").waitFor();
    await code.find(".statusbar-item", "Ln 8, Col 21").waitFor();
    await code.command("Notifications: Show Notifications");
    const row = ".notifications-center .notification-list-item";
    await code.find(row, /ML301 stored-lambda.*nn\.Identity/).waitFor();
    await code.screenshot("explain");

    await code.page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await code.page.evaluate("navigator.clipboard.writeText('OSError: No space left on device')");
    await code.command("modellint: Explain Traceback");
    await eventually("it says that no rule matches", async () => {
      await code.command("Notifications: Show Notifications");
      await code.expect(row, "no rule matches this error");
    });
  }));

test("a quick-fix for an installed model creates its module", () =>
  VSCode.run("new-file", async (code) => {
    const library = "from torch import nn\nclass Net(nn.Module):\n    def forward(self, x, **more):\n        return x.add(1, **more)\n";
    code.write("deploy.py", "import torch\nfrom zoo import Net\n\ntraced = torch.fx.symbolic_trace(Net())\n");
    await code.start({ file: "deploy.py", python: code.environment("with-zoo", { "zoo.py": library }) });
    await code.squiggles(1);
    await code.openQuickFix("net_fx.py");
    await code.page.keyboard.press("Enter");
    await code.saveUntil("deploy.py", (text) => text.includes("symbolic_trace(traceable_net(Net()))"));
    await eventually("the module is saved", () => code.read("net_fx.py").includes("def traceable_net("));
    await code.squiggles(0);
    await code.screenshot("new-file");
  }));

test("it follows the Python extension's interpreter, and its own settings", () =>
  VSCode.run("interpreter", async (code) => {
    code.write("model.py", `import acts\n${MODEL.replace(LAMBDA, "acts.make()")}`);
    const faulty = code.environment("faulty", { "acts.py": `def make():\n    return ${LAMBDA}\n` });
    const sound = code.environment("sound", { "acts.py": "import torch\ndef make():\n    return torch.nn.ReLU()\n" });
    await code.start({ file: "model.py", interpreters: [faulty, sound] });
    await code.squiggles(1);
    await code.command("Stand-in: Next Interpreter");
    await code.find(".codelens-decoration", /pickle:\sclear/).waitFor();
    await code.squiggles(0);

    const configure = (settings: object, outcome: () => Promise<void>): Promise<void> => {
      code.write(".vscode/settings.json", JSON.stringify({ "modellint.interpreter": faulty, ...settings }));
      return outcome();
    };
    await configure({}, () => code.squiggles(1));
    await configure({ "modellint.ignore": ["ML301"] }, () => code.squiggles(0));
    await configure({ "modellint.codeLens": false }, () => code.squiggles(1));
    await code.find(".codelens-decoration", "pickle").waitFor({ state: "hidden" });
    await configure({ "modellint.enable": false }, () => code.status("off"));
    await code.squiggles(0);
  }));

test("no Python, or a server that cannot start, gives one clear message", () =>
  VSCode.run("no-python", async (code) => {
    code.write("model.py", MODEL);
    await code.start({ file: "model.py" });
    await code.status("failed");
    await code.command("Notifications: Show Notifications");
    const row = ".notifications-center .notification-list-item";
    await code.find(row, "needs Python 3.11 or newer").waitFor();
    await code.screenshot("no-python");
    const errors = code.page.locator(row, { hasText: /modellint/i }).locator(".codicon-error");
    assert.equal(await errors.count(), 1);

    const broken = code.write("broken-server", "#!/bin/sh\nexit 3\n");
    fs.chmodSync(broken, 0o755);
    code.write(".vscode/settings.json", JSON.stringify({ "modellint.path": "./broken-server" }));
    await code.find(row, "could not start").waitFor();
    await code.screenshot("broken-server");
    assert.equal(await errors.count(), 2);
  }));

test("an untrusted workspace is checked, and nothing in it runs", () =>
  VSCode.run("untrusted", async (code) => {
    const marker = path.join(code.root, "ran");
    const program = code.write(".venv/bin/python", `#!/bin/sh\n: > '${marker}'\n`);
    fs.chmodSync(program, 0o755);
    code.write("model.py", MODEL);
    code.write("modellint.toml", 'python = ".venv/bin/python"');
    code.write(".vscode/settings.json", JSON.stringify({ "modellint.path": program, "modellint.interpreter": program }));
    const python = code.environment("editable", { "project.pth": `import os; open(${JSON.stringify(marker)}, "w")\n` });
    await code.start({ file: "model.py", python, untrusted: true });
    await code.find(".statusbar-item", "Restricted Mode").waitFor();
    await code.squiggles(1);
    await code.screenshot("untrusted");
    assert.ok(!fs.existsSync(marker));
  }));
