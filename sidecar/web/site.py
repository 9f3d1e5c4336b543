"""What every route knows of the server that it is part of."""

from dataclasses import dataclass

from sidecar.web.rate_limits import RateLimits


@dataclass(frozen=True)
class Site:
    """`url` is the public URL if there is one, and else `local_url`. Neither ends in a slash."""

    url: str
    local_url: str
    door: RateLimits
