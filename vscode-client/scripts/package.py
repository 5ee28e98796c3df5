"""Build the .vsix for one platform, with the server and its dependencies inside.

libcst is compiled, so each platform gets its own .vsix. Its wheels for different Python versions differ only in
the name of one native file, so one folder holds them all and serves whichever Python the user has.
"""

import argparse
import json
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

CLIENT = Path(__file__).resolve().parent.parent
ROOT = CLIENT.parent
BUNDLE = CLIENT / "bundled"
LIBS = BUNDLE / "libs"

OLDEST_PYTHON, *NEWER_PYTHONS = "3.11", "3.12", "3.13", "3.14", "3.15"
WHEEL_PLATFORMS = {
    "linux-x64": "manylinux_2_28_x86_64",
    "linux-arm64": "manylinux_2_28_aarch64",
    "alpine-x64": "musllinux_1_2_x86_64",
    "alpine-arm64": "musllinux_1_2_aarch64",
    "darwin-arm64": "macosx_11_0_arm64",
    "win32-x64": "win_amd64",
    "win32-arm64": "win_arm64",
}
COMMAND_LINE_ONLY = {"click", "rich"}
# Thousands of small files that the server never uses.
UNUSED = [
    "bin",
    "jedi/third_party/django-stubs",
    "jedi/third_party/typeshed/stubs",
    "libcst/codemod",
    "libcst/**/tests",
]


def host_target() -> str:
    machine = platform.machine().lower()
    return f"{sys.platform}-{'arm64' if machine in ('arm64', 'aarch64') else 'x64'}"


def run(program: str, *arguments: str | Path) -> None:
    executable = shutil.which(program) or sys.exit(f"{program} is not on PATH, and building the extension needs it.")
    if subprocess.run([executable, *arguments], cwd=CLIENT).returncode:
        sys.exit(f"Failed: {program} {' '.join(map(str, arguments))}")


def pip(command: str, target: str, python: str, *arguments: str | Path) -> None:
    wheels = ["--only-binary=:all:", "--platform", WHEEL_PLATFORMS[target], "--python-version", python]
    run(sys.executable, "-m", "pip", command, "--quiet", "--disable-pip-version-check", *wheels, *arguments)


def server_requirements() -> dict[str, str]:
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    by_name = {re.split(r"[^\w-]", line)[0]: line for line in declared}
    return {name: line for name, line in by_name.items() if name not in COMMAND_LINE_ONLY}


def add_native_modules(target: str) -> None:
    version = next(LIBS.glob("libcst-*.dist-info")).stem.removeprefix("libcst-")
    for python in NEWER_PYTHONS:
        with tempfile.TemporaryDirectory() as folder:
            pip("download", target, python, "--no-deps", "--dest", folder, f"libcst=={version}")
            with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                wheel.extractall(LIBS, [name for name in wheel.namelist() if name.endswith((".so", ".pyd"))])


def bundle(target: str) -> None:
    shutil.rmtree(BUNDLE, ignore_errors=True)
    requirements = server_requirements()
    into_bundle = ["--no-compile", "--no-warn-conflicts", "--target", str(LIBS)]
    # libcst's one dependency differs by Python version, and only its own command line needs it.
    pip("install", target, OLDEST_PYTHON, *into_bundle, "--no-deps", requirements.pop("libcst"))
    pip("install", target, OLDEST_PYTHON, *into_bundle, *requirements.values())
    add_native_modules(target)
    for folder in [match for pattern in UNUSED for match in LIBS.glob(pattern)]:
        shutil.rmtree(folder, ignore_errors=True)
    for package in (ROOT / "analyzers" / "modellint", ROOT / "server" / "modellint_server"):
        shutil.copytree(package, LIBS / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(CLIENT / "scripts" / "serve.py", BUNDLE)
    for licence in ROOT.glob("LICENSE*"):
        shutil.copy(licence, BUNDLE)


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the .vsix for one platform.")
    parser.add_argument("--target", choices=WHEEL_PLATFORMS, default=host_target(), help="default: %(default)s")
    parser.add_argument("--out", type=Path, help="default: vscode-client/modellint-VERSION-TARGET.vsix")
    options = parser.parse_args()
    if options.target not in WHEEL_PLATFORMS:
        parser.error(f"libcst has no wheels for {options.target}, so the server cannot be bundled for it.")
    version = json.loads((CLIENT / "package.json").read_text("utf-8"))["version"]
    out = (options.out or CLIENT / f"modellint-{version}-{options.target}.vsix").resolve()

    if not (CLIENT / "node_modules").is_dir():
        run("npm", "ci", "--no-audit", "--no-fund")
    run("npm", "run", "--silent", "build")
    bundle(options.target)
    flags = ["--no-dependencies", "--allow-missing-repository", "--skip-license", "--no-rewrite-relative-links"]
    # vsce's scan for secrets takes minutes on the bundled libraries. .vscodeignore lets in nothing but built files.
    flags += ["--allow-package-all-secrets", "--allow-package-env-file"]
    run("npx", "--no", "--", "vsce", "package", *flags, "--target", options.target, "--out", out)


if __name__ == "__main__":
    main()
