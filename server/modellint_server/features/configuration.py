"""Start-up, and changes to settings, workspace folders and files on disk."""

import asyncio
import contextlib
import os
from fnmatch import fnmatch
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from modellint_server.documents import path_of
from modellint_server.features.lifetime import end_with
from modellint_server.preferences import Preferences
from modellint_server.server import Server

_WATCHED = ("*.py", "*.ipynb", "*.toml", "*.yaml", "*.yml", "*.json", ".gitignore", "pyvenv.cfg", "*baseline*")
# A client that does not answer must not hold back the analysis for ever.
_ANSWER_SECONDS = 10


def register(server: Server) -> None:
    settings = _Settings(server)

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        options = params.initialization_options if isinstance(params.initialization_options, dict) else {}
        server.trusted = options.get("trusted") is not False
        server.brief_hover = options.get("briefHover") is True
        server.wants_status = options.get("status") is True
        settings.initial = options.get("settings", options)
        folders = [folder.uri for folder in params.workspace_folders or ()]
        settings.folders = folders or ([server.workspace.root_uri] if server.workspace.root_uri else [])
        server.spawn(server.findings.worker.warm_up())
        if editor := params.process_id or server.editor_process:
            server.spawn(end_with(server, editor))

    @server.feature(types.INITIALIZED)
    def initialized(params: types.InitializedParams) -> None:
        settings.reload()
        _subscribe(server)

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def did_change_configuration(params: types.DidChangeConfigurationParams) -> None:
        settings.pushed = params.settings
        settings.reload()

    @server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def did_change_folders(params: types.DidChangeWorkspaceFoldersParams) -> None:
        removed = {folder.uri for folder in params.event.removed}
        settings.folders = [uri for uri in settings.folders if uri not in removed]
        settings.folders += [folder.uri for folder in params.event.added]
        settings.reload()

    @server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def did_change_files(params: types.DidChangeWatchedFilesParams) -> None:
        paths = {path for change in params.changes if (path := path_of(change.uri)) and _matters(path)}
        # To save an open file, perhaps automatically and half typed, tells nothing new.
        if paths - server.documents.paths() or not all(map(os.path.exists, paths)):
            server.forget_kept()
        for path in paths:
            for listener in server.on_disk_change:
                listener(path)
        if paths:
            server.changed()


def _matters(path: str) -> bool:
    """A training run writes files all the time. What is gone may have been a folder."""
    return not os.path.isfile(path) or any(fnmatch(os.path.basename(path), glob) for glob in _WATCHED)


def _subscribe(server: Server) -> None:
    wanted: dict[str, object] = {}
    if server.supports("workspace.did_change_watched_files.dynamic_registration"):
        watchers = [types.FileSystemWatcher(f"**/{glob}") for glob in _WATCHED]
        # A folder that is moved or deleted is announced without its files.
        watchers.append(types.FileSystemWatcher("**/*", types.WatchKind.Create | types.WatchKind.Delete))
        wanted[types.WORKSPACE_DID_CHANGE_WATCHED_FILES] = types.DidChangeWatchedFilesRegistrationOptions(watchers)
    if server.supports("workspace.did_change_configuration.dynamic_registration"):
        wanted[types.WORKSPACE_DID_CHANGE_CONFIGURATION] = None
    if wanted:
        registrations = [types.Registration(method, method, options) for method, options in wanted.items()]
        server.client_register_capability(types.RegistrationParams(registrations))


class _Settings:
    """Three layers: initialization options, settings that the client pushed, and those that it gives for a folder."""

    def __init__(self, server: Server) -> None:
        self.initial: Any = None
        self.pushed: Any = None
        self.folders: list[str] = []
        self._server = server
        self._round = 0

    def reload(self) -> None:
        self._round += 1
        self._server.configured.clear()
        self._server.changed()
        self._server.spawn(self._load(self._round))

    async def _load(self, this_round: int) -> None:
        scopes = [None, *self.folders]
        answers = dict(zip(scopes, await self._ask(scopes)))
        if this_round != self._round:
            return
        errors: list[str] = []

        def combined(scope: str | None) -> Preferences:
            preferences = Preferences()
            for layer in (self.initial, self.pushed, answers.get(scope)):
                preferences = preferences.updated(layer, errors)
            return preferences

        before = self._server.preferences, self._server.folders
        self._server.preferences = combined(None)
        self._server.folders = {path: combined(uri) for uri in self.folders if (path := path_of(uri))}
        self._server.set_errors("settings", sorted(set(errors)))
        if before != (self._server.preferences, self._server.folders):
            self._server.forget_kept()
        # A job that was waiting for its turn may have started under the old settings.
        self._server.changed()
        self._server.configured.set()

    async def _ask(self, scopes: list[str | None]) -> list[Any]:
        if self._server.supports("workspace.configuration"):
            params = types.ConfigurationParams([types.ConfigurationItem(scope, "modellint") for scope in scopes])
            with contextlib.suppress(JsonRpcException, TimeoutError):
                return list(
                    await asyncio.wait_for(self._server.workspace_configuration_async(params), _ANSWER_SECONDS) or ()
                )
        return []
