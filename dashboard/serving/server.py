"""The Streamlit app behind its guard, with routes for the lake's images and the chart library."""

import gc
import socket
from importlib import import_module
from importlib.resources import files

import streamlit as st
import uvicorn
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from dashboard.paths import ENTRY_SCRIPT, IMAGES_URL, PLOTLY_URL, stored_image
from dashboard.serving.guard import Guard
from dashboard.widgets.waiting import warm_up
from lake.errors import LakeError
from lake.root import locate

_MESSAGE_BYTES = 2**26
# Loaded before the first viewer comes: it would hold up a page, and threads that import at once can collide.
_PRELOADED = ("pandas", "pipeline.imaging.scalogram", "dashboard.widgets.sweep", "dashboard.widgets.sample")


def _plotly(_: Request) -> Response:
    script = files("plotly") / "package_data" / "plotly.min.js"
    return FileResponse(str(script), headers={"Cache-Control": "private, max-age=86400"})


def _image(request: Request) -> Response:
    try:
        path = stored_image(locate(), request.path_params["path"])
    except LakeError:
        return Response(status_code=404)
    return FileResponse(path, headers={"Cache-Control": "private, max-age=31536000, immutable"})


def _explain(_: Exception) -> bool:
    st.error("This page could not be drawn. The terminal that runs the dashboard shows why.")
    return True


def serve(listener: socket.socket, password: str) -> None:
    routes = [Route(PLOTLY_URL, _plotly), Route(IMAGES_URL + "/{path:path}", _image)]
    app = st.App(ENTRY_SCRIPT, routes=routes, on_script_error=_explain)
    for name in _PRELOADED:
        import_module(name)
    gc.freeze()  # or every collection would go through all that again
    warm_up()
    config = uvicorn.Config(
        Guard(app, password, listener.getsockname()[1]),
        log_level="error",
        proxy_headers=False,  # or a client could choose the address that its guesses are counted under
        ws_max_size=_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=1,
    )
    uvicorn.Server(config).run([listener])
