"""The page and its requests over HTTP, for this computer's own browser only."""

import contextlib
import json
import os
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from tibgo_jax.base.errors import UserError
from tibgo_jax.ui.play.service import Answer, Service

LOOPBACK = "127.0.0.1"
MOST_BYTES = 4 << 20
_USUAL_PORT = 8917
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def listen(port: int | None) -> socket.socket:
    """By default on the usual port, or on any free one if that is taken."""
    try:
        return socket.create_server((LOOPBACK, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        raise UserError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from None


def serve(service: Service, listener: socket.socket) -> None:
    """Until Ctrl-C."""
    config = uvicorn.Config(make_app(service), log_level="warning", lifespan="off", proxy_headers=False)
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
    try:
        if service.analysts.is_compiling:
            print("\nFinishing a compilation, to keep it for next time. Ctrl-C again stops at once.", flush=True)
        service.analysts.close()
    except KeyboardInterrupt:
        os._exit(130)  # Python itself would wait for that thread


def make_app(service: Service) -> Starlette:
    def route(handler: Callable[[object], Answer]) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                body = json.loads(await _body(request))
            except (ValueError, RecursionError):
                raise UserError("the request is not JSON") from None
            return _json(await run_in_threadpool(handler, body))

        return Route(f"/api/{handler.__name__}", endpoint, methods=["POST"])

    async def upload(request: Request) -> Response:
        return _json(await run_in_threadpool(service.open, await _body(request), request.path_params["game"]))

    changes = service.play, service.undo, service.resign, service.mark, service.resume, service.switch
    handlers = service.about, service.primer, service.new, service.view, service.think, service.review, *changes
    return Starlette(
        routes=[
            *map(route, handlers),
            Route("/api/open/{game:int}", upload, methods=["POST"]),
            Mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True)),
        ],
        middleware=[
            # A name that another site has pointed at this address would make that site's pages our origin.
            Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"], www_redirect=False),
            Middleware(BaseHTTPMiddleware, dispatch=_same_origin_only),
        ],
        exception_handlers={UserError: _refusal, HTTPException: _refusal},
    )


async def _same_origin_only(request: Request, call_next: RequestResponseEndpoint) -> Response:
    own = f"http://{request.headers['host']}"
    if request.headers.get("origin", own) != own:
        return _json({"error": "requests from other sites are refused"}, 403)
    response = await call_next(request)
    response.headers.update(_HEADERS)
    return response


async def _body(request: Request) -> bytes:
    """Counted as it comes, since a request need not state its length."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_BYTES:
            raise HTTPException(413, f"the upload is over the limit of {MOST_BYTES >> 20} MB")
    return bytes(body)


def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code)
    return _json({"error": str(error)}, 400)


def _json(value: Answer, status: int = 200) -> Response:
    # In ASCII, which can carry whatever a file's text or name holds.
    return Response(json.dumps(value, allow_nan=False), status, media_type="application/json")
