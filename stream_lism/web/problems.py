"""Every failure as a status code and a `Problem`."""

from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from stream_lism.model.errors import InputError, LismError, NoSnapshotError, OutageError
from stream_lism.web.replies import Problem, Reply, described

MOST_FAULTS_TOLD = 5

_MEANINGS = {
    400: "The Host header is foreign, or the body cannot be read.",
    401: "The token is missing or wrong.",
    404: "There is no such itemset.",
    413: "The body is too large.",
    414: "The address is too long.",
    422: "An argument is wrong, or past a limit.",
    429: "Too many costly requests are waiting.",
    503: "There is no snapshot yet (`no_snapshot`), or the store is away (`outage`) or at fault.",
}


def problem(status: int, error: str, message: str) -> Reply:
    headers = {"Retry-After": "2"} if status in (429, 503) else {}
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return Reply(Problem(error, message), status, headers)


def problem_of(error: Exception) -> Problem:
    """How a store that cannot answer is told, in a reply and in the stream of events."""
    if isinstance(error, NoSnapshotError):
        return Problem("no_snapshot", str(error))
    return Problem("outage" if isinstance(error, OutageError) else "store_fault", str(error))


def possible(*statuses: int) -> dict[int | str, Any]:
    """The entries of a route's `responses` for these failures."""
    return {s: described(Problem, s, _MEANINGS[s])[s] for s in statuses}


def answer_problems(app: FastAPI) -> None:
    @app.exception_handler(LismError)
    async def unavailable(request: Request, error: LismError) -> Reply:
        told = problem_of(error)
        return problem(503, told.error, told.message)

    @app.exception_handler(InputError)
    async def refused(request: Request, error: InputError) -> Reply:
        return problem(422, "invalid", str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Reply:
        faults = (
            f"{'.'.join(map(str, fault['loc'][1:])) or 'body'}: {fault['msg']}"
            for fault in error.errors()[:MOST_FAULTS_TOLD]
        )
        return problem(422, "invalid", "; ".join(faults))

    @app.exception_handler(HTTPException)
    async def plain(request: Request, error: HTTPException) -> Reply:
        reply = problem(error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail)
        reply.headers.update(error.headers or {})
        return reply
