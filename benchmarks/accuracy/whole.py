"""Whole models, as their users meet them: is a script that builds the model warned about, and only when it breaks?"""

import shutil
from collections import Counter, defaultdict
from typing import Any

from benchmarks.accuracy.environment import Environment
from benchmarks.accuracy.models import EVERY_MODEL, OTHER_TARGETS, Model
from benchmarks.accuracy.tallies import print_table, serious


def score(environment: Environment, runs: dict[Model, Any]) -> None:
    folder = environment.work / "scripts"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    scripts = {model: folder / f"{model.name.replace('.', '_')}.py" for model in runs}
    for model, path in scripts.items():
        path.write_text(model.script)
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for target in EVERY_MODEL + OTHER_TARGETS:
        judged = {model: path for model, path in scripts.items() if target in model.targets}
        if not judged:
            continue
        findings = environment.modellint("check", "--target", target, *judged.values(), cwd=folder)
        for model, path in judged.items():
            checks = [check for check in runs[model]["targets"][target] if check["faults"]]
            faults = [fault for check in checks for fault in check["faults"]]
            every = [finding for finding in findings if finding["filename"] == str(path)]
            # With no real call in sight, a frozen mode or a folded buffer is only `info`, by design.
            is_latent = bool(checks) and all(check["name"] in ("modes", "keys") for check in checks)
            own = [finding for finding in every if finding["silent"]] if is_latent else serious(every, target)
            outcome = ("caught" if own else "missed") if faults else "false alarm" if own else "quiet"
            tallies[f"{target}, only mode or keys" if is_latent else target][outcome] += 1
            if outcome == "missed":
                place = "{}:{}".format(*faults[0]["lines"][0]) if faults[0]["lines"] else ""
                print(f"missed       {target:9}{model.name}  {environment.short(place)}  {faults[0]['message'][:110]}")
            elif outcome == "false alarm":
                cause = (own[0]["related"] or own)[0]
                place = f"{environment.short(cause['filename'])}:{cause['location']['row']}"
                print(f"false alarm  {target:9}{model.name}  {place}  {own[0]['name']}")
    print_table("Target", tallies, "Working models")
