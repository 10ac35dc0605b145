"""The gateway that a run, a job or `chat` talks to.

The server's libraries take a third of a command's start, so they are imported only once a gateway is needed.
"""

import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache

from sqlalchemy import URL

from runner.clusters.service import Deployment
from runner.config.config import Config
from runner.config.site import Site
from runner.errors import InputError, ModelyardError, first_line
from runner.registry.database import Database
from runner.registry.registry import Registry
from runner.runtime.admin_token import admin_token


@contextmanager
def gateway_for(registry: Registry, sites: Sequence[Site]) -> Iterator[Callable[[], str]]:
    """Yields a function that returns the URL of the team's gateway, if one is configured.

    Otherwise its first call, from any thread, starts a gateway that lasts for the block.
    """
    teams_url = sites[0].gateway.url if sites else None
    if teams_url:
        _check_teams_gateway(teams_url, registry)
    with ExitStack() as stack:
        starting = threading.Lock()
        own_url = cache(lambda: stack.enter_context(_own_gateway(registry, sites[0])))

        def url() -> str:
            with starting:
                return teams_url or own_url()

        yield url


def authorization() -> dict[str, str]:
    return {"Authorization": f"Bearer {admin_token()}"}


def private_gateway(name: str, submission: Config, deployment: Deployment) -> AbstractContextManager[str]:
    """Starts a gateway that knows a single submission, in memory, for a job that cannot reach the registry."""
    registry = Registry(Database(URL.create("sqlite", database=f"/{secrets.token_hex(8)}"), create=False))
    registry.submissions.adopt(name, submission, deployment)
    return _own_gateway(registry, submission)


def _own_gateway(registry: Registry, site: Site) -> AbstractContextManager[str]:
    from runner.serving.access import Tokens
    from runner.serving.chat_app import create_chat_app
    from runner.serving.listening import listening

    return listening(create_chat_app(registry, site, Tokens({"admin": admin_token()}), is_private=True))


def _check_teams_gateway(url: str, registry: Registry) -> None:
    import httpx2

    try:
        with httpx2.Client(base_url=url, headers=authorization()) as client:
            theirs = client.get("/health").raise_for_status().json()["registry"]
            refused = client.get("/submissions/-").status_code in (401, 403)
    except (httpx2.HTTPError, ValueError, KeyError) as error:
        raise ModelyardError(f"Cannot use the gateway at {url}: {first_line(error)}.", "Check gateway.url.") from None
    if theirs != registry.id:
        raise InputError(f"The gateway at {url} reads another registry.", "Set MODELYARD_DATABASE_URL as it has it.")
    if refused:
        raise InputError(f"The gateway at {url} refuses this run.", "Set MODELYARD_ADMIN_TOKEN.")
