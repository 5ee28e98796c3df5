import assert from "node:assert/strict";
import { test } from "node:test";
import { logOf, summary } from "../../src/explanation";

const RULE = { code: "ML401", name: "traced-branch", page: "" };
const FOUND = { ...RULE, uri: "", range: { start: { line: 0, character: 0 } }, message: "FX stops here.", advice: "use where" };
const holding = (text: string) => () => Promise.resolve(text);

test("the selection is read first, unless only the clipboard holds a failure", async () => {
  assert.equal(await logOf("TypeError: a", () => assert.fail("the clipboard is not needed")), "TypeError: a");
  assert.equal(await logOf("x = self.fc(x)", holding("TypeError: b")), "TypeError: b");
  assert.equal(await logOf("", holding("Can't pickle local object")), "Can't pickle local object");
  assert.equal(await logOf(" \n", holding("")), undefined);
});

test("the summary gives the fix, or the rule, or says that there is none", () => {
  assert.equal(summary({ findings: [FOUND], rules: [], note: "" }), "ML401 traced-branch: FX stops here. Fix: use where.");
  assert.equal(summary({ findings: [], rules: [RULE], note: "Why." }), "No line was found. The error matches ML401 traced-branch. Why.");
  assert.match(summary({ findings: [], rules: [], note: "" }), /no rule matches/);
});

test("text from the log makes no link", () => {
  assert.doesNotMatch(summary({ findings: [], rules: [], note: "[a](command:b)" }), /\]\(/);
});
