"""modellint's language server. It speaks the Language Server Protocol on standard input and output."""


def main() -> int:
    # Imported here because the analysis process shares this package, and should not pay for pygls.
    from modellint_server.app import serve

    return serve()
