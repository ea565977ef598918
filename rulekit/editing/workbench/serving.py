"""Starts the workbench's server, on this machine alone."""

import secrets
import socket
import threading
import warnings
import webbrowser
from collections.abc import Callable
from functools import partial
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from nicegui import app, core, ui

from rulekit.api.tables import Data, as_table
from rulekit.diagnostics import RulekitError
from rulekit.editing.workbench.bench import Bench
from rulekit.editing.workbench.guard import Guard
from rulekit.editing.workbench.page import Page
from rulekit.files import LARGEST_RULE_BASE, check_writable
from rulekit.notes import NoteWarning

#: The whole text comes back from the page as JSON, where a character can take several bytes.
_LARGEST_MESSAGE = 4 * LARGEST_RULE_BASE


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise RulekitError(f"cannot listen on port {port}: {error.strerror}", "leave out --port") from None


def open_bench(path: str, data: "Data | None") -> Bench:
    """What is wrong with the files is said at once, before there is a page."""
    bench = Bench(path, data)
    if bench.desk.saved is None:
        check_writable(path, ())
    if rules := bench.saved_rules:
        bench.table_for(rules)
    elif data is not None:
        as_table(data)
    return bench


def serve(bench: Bench, port: int, opens_browser: bool, announce: Callable[[str], None]) -> None:
    """Until it is interrupted. Port 0 is any that is free. `announce` gets the address."""
    warnings.simplefilter("ignore", NoteWarning)  # the page shows them
    listener, token, pages = _listening(port), secrets.token_urlsafe(24), list[Page]()
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"

    @ui.page("/", response_timeout=30)
    def newest_page() -> None:
        while pages:  # two editors of one text would undo each other's work
            pages.pop().retire()
        ui.add_css(Path(__file__).with_name("page.css").read_text(encoding="utf-8"))
        ui.add_head_html(f"<script>{Path(__file__).with_name('page.js').read_text(encoding='utf-8')}</script>")
        pages.append(Page(bench))

    server = FastAPI(openapi_url=None)
    ui.run_with(server, mount_path=f"/{token}", language="en-US", tailwind=False, show_welcome_message=False)
    core.sio.eio.max_http_buffer_size = _LARGEST_MESSAGE
    app.on_startup(partial(announce, address))
    if opens_browser:
        app.on_startup(threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start)
    for errand in (bench.checker, bench.learner, bench.printer):
        app.on_shutdown(errand.stop)
    guarded = Guard(server, token, listener.getsockname()[1])
    options = uvicorn.Config(guarded, log_level="error", ws_max_size=_LARGEST_MESSAGE, timeout_graceful_shutdown=1)
    uvicorn.Server(options).run([listener])
