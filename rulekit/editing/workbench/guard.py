"""Lets in only the page that the workbench itself gave out."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

#: The page may load nothing from elsewhere, sit in no other page, and pass its address to nobody.
_HEADERS = {
    "content-security-policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Guard:
    """The token is the first part of every path. A cookie would also be sent to other servers on this machine."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self.app, self._token = app, token.encode()
        self._hosts = {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}

    def _admits(self, scope: Scope) -> bool:
        headers, (_, token, *_) = Headers(scope=scope), f"{scope['path']}/".split("/")
        host = headers.get("host")
        is_ours = host in self._hosts and headers.get("origin") in (None, f"http://{host}")
        return is_ours and secrets.compare_digest(token.encode("utf-8", "replace"), self._token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan" or self._admits(scope):
            await self.app(scope, receive, with_headers)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse("Use the address that rulekit edit printed.", 403)(scope, receive, send)
