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
const FIXED = MODEL.replace(LAMBDA, "nn.Identity()");
const NOTEBOOK = JSON.stringify({
  nbformat: 4,
  nbformat_minor: 4,
  metadata: { language_info: { name: "python" } },
  cells: ["%matplotlib inline\nfrom torch import nn", MODEL.split("\n\n\n")[1]].map((source) => ({
    cell_type: "code",
    source,
    metadata: {},
    outputs: [],
    execution_count: null,
  })),
});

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
