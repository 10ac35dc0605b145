"""The gateway that a run, a job or `chat` talks to."""

import secrets
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import httpx2
from sqlalchemy import URL

from runner.admin_token import admin_token
from runner.clusters.service import Deployment
from runner.config.config import Config
from runner.config.site import Site
from runner.errors import InputError, ModelyardError, first_line
from runner.gateway.access import Tokens
from runner.gateway.chat_app import create_chat_app
from runner.gateway.listening import listening
from runner.registry.database import Database
from runner.registry.registry import Registry


def gateway_for(registry: Registry, sites: Sequence[Site]) -> AbstractContextManager[str]:
    """Yields the URL of the team's gateway, if one is configured, and else of one that lasts for the block."""
    if not sites:
        return nullcontext("")
    url = sites[0].gateway.url
    if url is None:
        return listening(create_chat_app(registry, sites[0], Tokens({"admin": admin_token()})))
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
    return nullcontext(url)


def authorization() -> dict[str, str]:
    return {"Authorization": f"Bearer {admin_token()}"}


def private_gateway(name: str, submission: Config, deployment: Deployment) -> AbstractContextManager[str]:
    """Starts a gateway that knows a single submission, in memory, for a job that cannot reach the registry."""
    registry = Registry(Database(URL.create("sqlite", database=f"/{secrets.token_hex(8)}"), create=False))
    registry.submissions.adopt(name, submission, deployment)
    return listening(create_chat_app(registry, submission, Tokens()))
