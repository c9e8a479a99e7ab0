"""One shape for every error. It is OpenAI's, so that model clients show the message too."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from activities.checkpoints import Severed
from domain.base import Value
from domain.errors import Conflict, NotFound, OutlastError, TooMany, Unavailable, UsageError
from domain.text import explain

_STATUSES = [
    (NotFound, 404),
    (Conflict, 409),
    (TooMany, 429),
    (UsageError, 422),
    (Unavailable, 503),
    (OutlastError, 502),
]


class Problem(Value):
    message: str


class ErrorReply(Value):
    error: Problem


class CutOff(Response):
    """Promises a body and returns without it, which makes the server drop the connection."""

    async def __call__(self, _scope: Scope, _receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"2")]})


def status_of(error: OutlastError) -> int:
    return next(status for kind, status in _STATUSES if isinstance(error, kind))


def error_response(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": {"message": message.encode(errors="replace").decode()}}, status)


def install_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(OutlastError)
    async def expected(_: Request, error: OutlastError) -> JSONResponse:
        return error_response(status_of(error), str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        if isinstance(error.body, bytes):
            return error_response(422, "Send the body as JSON, with the header Content-Type: application/json.")
        return error_response(422, str(explain(error.errors())))

    @app.exception_handler(Severed)
    async def severed(_: Request, __: Severed) -> Response:
        return CutOff()

    @app.exception_handler(ClientDisconnect)
    async def gone(_: Request, __: ClientDisconnect) -> JSONResponse:
        return error_response(400, "The request was cut short.")

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> JSONResponse:
        response = error_response(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
