"""How a failure looks over HTTP."""

from starlette.responses import JSONResponse

from sidecar.errors import InvalidRequest, SidecarError
from sidecar.mcp.catalog import for_outsiders
from sidecar.store.state.database import StateUnavailable

MCP_PATH = "/mcp"

_STATUSES = {
    "invalid_request": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "invalid_claim": 409,
    "rate_limited": 429,
}
_SERVER_ERROR = -32000


class TooLarge(InvalidRequest):
    pass


class TooSlow(InvalidRequest):
    pass


def status_of(error: SidecarError) -> int:
    by_type = {TooLarge: 413, TooSlow: 408, StateUnavailable: 503}
    special = (status for kind, status in by_type.items() if isinstance(error, kind))
    return next(special, _STATUSES.get(error.code, 500))


def refusal(error: SidecarError, path: str) -> JSONResponse:
    """At `/mcp` it is a JSON-RPC error, since clients show the message of nothing else."""
    error = for_outsiders(error)
    body: dict[str, object] = {"error": error.code, "message": str(error)}
    if path == MCP_PATH:
        body = {"jsonrpc": "2.0", "id": None, "error": {"code": _SERVER_ERROR, "message": str(error), "data": body}}
    wait = error.details.get("retry_after")
    return JSONResponse(body, status_of(error), {"Retry-After": str(wait)} if wait else None)
