"""A small editor that drives the real server process. It keeps its own text, and applies edits as an editor would."""

import json
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

PATIENCE = 120
"""Seconds. Only a failing test waits this long."""
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def capabilities(*, pull=True, resolve=True, encoding="utf-16"):
    """Those of VS Code, less what is switched off."""
    actions = {"dataSupport": True, "resolveSupport": {"properties": ["edit"]}} if resolve else {}
    actions["codeActionLiteralSupport"] = {"codeActionKind": {"valueSet": ["quickfix", "source"]}}
    hover = {"contentFormat": ["markdown", "plaintext"]}
    return {
        "general": {"positionEncodings": [encoding]},
        "textDocument": {"codeAction": actions, "hover": hover, **({"diagnostic": {}} if pull else {})},
        "notebookDocument": {"synchronization": {}},
        "window": {"workDoneProgress": True},
        "workspace": {
            "applyEdit": True,
            "configuration": True,
            "workspaceFolders": True,
            "workspaceEdit": {"documentChanges": True},
            "didChangeWatchedFiles": {"dynamicRegistration": True},
            "diagnostics": {"refreshSupport": True},
            "codeLens": {"refreshSupport": True},
            "inlayHint": {"refreshSupport": True},
        },
    }


class ResponseError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


class Editor:
    def __init__(self, cwd, env, flags=()):
        command = [sys.executable, "-P", "-m", "modellint_server", *flags]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=cwd, env=env)
        self.settings = {}
        """By folder URI. Those under None apply everywhere else."""
        self.texts = {}
        self.versions = {}
        self.encoding = "utf-16"
        self._inbox = []
        self._ended = False
        self._arrived = threading.Condition()
        self._writing = threading.Lock()
        self._last_id = 0
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def initialize(self, folders, abilities, options=None):
        params = {
            "processId": os.getpid(),
            "rootUri": None,
            "capabilities": abilities,
            "initializationOptions": options,
            "workspaceFolders": [{"uri": folder.as_uri(), "name": folder.name} for folder in folders],
        }
        self.server = self.request("initialize", params)["capabilities"]
        self.encoding = self.server["positionEncoding"]
        self.notify("initialized", {})

    def quit(self):
        self.process.kill()
        self.process.wait()
        self._reader.join(PATIENCE)
        self.process.stdout.close()
        self.process.stdin.close()

    def write(self, body: bytes):
        with self._writing:
            self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            self.process.stdin.flush()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def notify(self, method, params):
        self.send(method=method, params=params)

    def ask(self, method, params=None):
        """Send a request without waiting for its answer."""
        self._last_id += 1
        self.send(id=self._last_id, method=method, **({} if params is None else {"params": params}))
        return self._last_id

    def answer(self, request):
        response = self._take(lambda message: message.get("id") == request and "method" not in message)
        if "error" in response:
            raise ResponseError(response["error"])
        return response["result"]

    def request(self, method, params=None):
        return self.answer(self.ask(method, params))

    def is_answered(self, request):
        with self._arrived:
            return any(message.get("id") == request for message in self._inbox)

    def receive(self, method, where=lambda params: True):
        """The parameters of the first such message from the server that has not been received yet."""
        return self._take(lambda message: message.get("method") == method and where(message.get("params"))).get(
            "params"
        )

    def drain(self, method):
        """Those of all such messages that have arrived."""
        with self._arrived:
            taken = [message.get("params") for message in self._inbox if message.get("method") == method]
            self._inbox = [message for message in self._inbox if message.get("method") != method]
        return taken

    def _take(self, matches):
        with self._arrived:
            self._arrived.wait_for(lambda: self._ended or any(map(matches, self._inbox)), PATIENCE)
            message = next(filter(matches, self._inbox), None)
            assert message, f"The server did not send it. Unread: {self._inbox}"
            self._inbox.remove(message)
        return message

    def _read(self):
        stream = self.process.stdout
        while header := stream.readline():
            while stream.readline().strip():
                pass
            message = json.loads(stream.read(int(header.removeprefix(b"Content-Length:"))))
            if "method" in message and "id" in message and self.process.poll() is None:
                self.send(id=message["id"], result=self._reply(message["method"], message.get("params")))
            with self._arrived:
                self._inbox.append(message)
                self._arrived.notify_all()
        with self._arrived:
            self._ended = True
            self._arrived.notify_all()

    def _reply(self, method, params):
        if method == "workspace/configuration":
            return [self.settings.get(item.get("scopeUri"), self.settings.get(None)) for item in params["items"]]
        return {"applied": True} if method == "workspace/applyEdit" else None

    def configure(self, folder=None, **settings):
        self.settings[folder and folder.as_uri()] = settings
        self.notify("workspace/didChangeConfiguration", {"settings": None})

    def open(self, file, text=None):
        uri = file.as_uri() if isinstance(file, Path) else file
        item = self.item(uri, file.read_bytes().decode() if text is None else text)
        self.notify("textDocument/didOpen", {"textDocument": item})
        return uri

    def item(self, uri, text):
        self.texts[uri], self.versions[uri] = text, 1
        return {"uri": uri, "languageId": "python", "version": 1, "text": text}

    def change(self, uri, text):
        self.texts[uri] = text
        self.versions[uri] += 1
        document = {"uri": uri, "version": self.versions[uri]}
        self.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]})

    def close(self, uri):
        del self.texts[uri]
        self.notify("textDocument/didClose", {"textDocument": {"uri": uri}})

    def touched(self, file, kind=2):
        """Announce that a file was created (1), changed (2) or deleted (3)."""
        self.notify("workspace/didChangeWatchedFiles", {"changes": [{"uri": file.as_uri(), "type": kind}]})

    def pull(self, uri):
        return self.request("textDocument/diagnostic", {"textDocument": {"uri": uri}})["items"]

    def codes(self, uri):
        return [item["code"] for item in self.pull(uri)]

    def pushed(self, uri, where=lambda params: True):
        return self.receive("textDocument/publishDiagnostics", lambda params: params["uri"] == uri and where(params))

    def lenses(self, uri):
        return self.request("textDocument/codeLens", {"textDocument": {"uri": uri}})

    def hover(self, uri, position):
        return self.request("textDocument/hover", {"textDocument": {"uri": uri}, "position": position})

    def actions(self, uri, diagnostic, only=None):
        context = {"diagnostics": [diagnostic], **({"only": only} if only else {})}
        params = {"textDocument": {"uri": uri}, "range": diagnostic["range"], "context": context}
        return self.request("textDocument/codeAction", params)

    def command(self, name, *arguments):
        assert name in self.server["executeCommandProvider"]["commands"]
        return self.request("workspace/executeCommand", {"command": name, "arguments": arguments})

    def offset(self, text, position):
        lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n|\Z)", text)
        codec, size = CODECS[self.encoding]
        before = lines[position["line"]].encode(codec)[: position["character"] * size].decode(codec)
        return sum(map(len, lines[: position["line"]])) + len(before)

    def covered(self, text, span):
        return text[self.offset(text, span["start"]) : self.offset(text, span["end"])]

    def edited(self, workspace_edit):
        """The new text of each document that an edit touches."""
        batches = dict(workspace_edit.get("changes", {}))
        for change in workspace_edit.get("documentChanges", ()):
            document = change["textDocument"]
            assert document["version"] == self.versions[document["uri"]]
            batches[document["uri"]] = change["edits"]
        results = {}
        for uri, edits in batches.items():
            text = self.texts[uri]
            spans = [
                (self.offset(text, edit["range"]["start"]), self.offset(text, edit["range"]["end"]), index)
                for index, edit in enumerate(edits)
            ]
            for start, end, index in sorted(spans, reverse=True):
                text = text[:start] + edits[index]["newText"] + text[end:]
            results[uri] = text
        return results

    def apply(self, workspace_edit):
        for uri, text in self.edited(workspace_edit).items():
            self.change(uri, text)

    def workers(self):
        """The ids of the server's own analysis processes."""
        parent = self.process.pid
        if listings := list(Path(f"/proc/{parent}/task").glob("*/children")):
            return {int(child) for listing in listings for child in listing.read_text().split()}
        return set(map(int, subprocess.run(["pgrep", "-P", str(parent)], capture_output=True).stdout.split()))
