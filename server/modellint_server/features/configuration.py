"""Start-up and shutdown, and changes to settings, workspace folders and files on disk."""

import asyncio
import contextlib
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from modellint_server.documents import path_of
from modellint_server.preferences import Preferences
from modellint_server.server import Server

_WATCHED = ("**/*.{py,ipynb,toml}", "**/{.gitignore,pyvenv.cfg}", "**/*baseline*")
# A client that does not answer must not hold back the analysis for ever.
_ANSWER_SECONDS = 10


def register(server: Server) -> None:
    settings = _Settings(server)

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        options = params.initialization_options if isinstance(params.initialization_options, dict) else {}
        server.trusted = options.get("trusted") is not False
        server.brief_hover = options.get("briefHover") is True
        settings.initial = options.get("settings", options)
        folders = [folder.uri for folder in params.workspace_folders or ()]
        settings.folders = folders or ([server.workspace.root_uri] if server.workspace.root_uri else [])
        server.spawn(server.findings.worker.warm_up())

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
        for change in params.changes:
            for listener in server.on_disk_change:
                listener(change.uri)
        server.changed()

    @server.feature(types.SHUTDOWN)
    async def shutdown(params: None) -> None:
        await asyncio.gather(server.findings.close(), server.verdicts.close())


def _subscribe(server: Server) -> None:
    wanted: dict[str, object] = {}
    if server.supports("workspace.did_change_watched_files.dynamic_registration"):
        watchers = [types.FileSystemWatcher(glob) for glob in _WATCHED]
        # The deletion of a folder is announced for the folder only.
        watchers.append(types.FileSystemWatcher("**/*", types.WatchKind.Delete))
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
        self._errors: set[str] = set()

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
        errors: set[str] = set()

        def combined(scope: str | None) -> Preferences:
            preferences = Preferences()
            for layer in (self.initial, self.pushed, answers.get(scope)):
                try:
                    preferences = preferences.updated(layer)
                except ValueError as error:
                    errors.add(str(error))
            return preferences

        self._server.preferences = combined(None)
        self._server.folders = {path: combined(uri) for uri in self.folders if (path := path_of(uri))}
        for error in sorted(errors - self._errors):
            self._server.tell(error, types.MessageType.Error)
        self._errors = errors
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
