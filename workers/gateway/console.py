"""Serves the web console. Its files hold no data, so they need no key."""

from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, HTTPException, Response

router = APIRouter(include_in_schema=False)

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    # With no policy that may make one, no string can become markup or script.
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "content-security-policy": POLICY,
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "no-referrer",
}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {file.name: file for file in files("workers.console").iterdir() if PurePath(file.name).suffix in _TYPES}


@router.get("/")
def page() -> Response:
    return asset("index.html")


@router.get("/console/{name}")
def asset(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404, "the console has no such file")
    return Response(_FILES[name].read_bytes(), headers=_HEADERS, media_type=_TYPES[PurePath(name).suffix])
