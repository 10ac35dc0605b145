"""Runs the gateway with its dashboard on a thread of this process."""

import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager

from fastapi import FastAPI

from runner import api
from runner.config.site import Site
from runner.dashboard import admin_routes, aliases, routes
from runner.dashboard.admin_routes import Runs
from runner.dashboard.rendering import show_failures_as_pages
from runner.gateway.app import create_gateway
from runner.serving.access import Tokens
from runner.serving.listening import OwnUserOnly, listening

tokens_for = Tokens.for_host


def create_app(registry: api.Registry, site: Site, tokens: Tokens) -> FastAPI:
    app = create_gateway(registry, site, tokens, [admin_routes.router, aliases.actions, routes.router])
    app.state.runs = Runs(registry)
    show_failures_as_pages(app)
    return app


@contextmanager
def running_gateway(
    registry: api.Registry,
    site: Site,
    tokens: Tokens | None = None,
    host: str = "127.0.0.1",
    port: int = 0,
    drain: int = 1,
    shared: socket.socket | None = None,
) -> Iterator[str]:
    """Yields its URL. At the end its runs are interrupted, and open requests get `drain` seconds."""
    app = create_app(registry, site, tokens or Tokens())
    guarded = app if app.state.tokens.by_role else OwnUserOnly(app)
    with listening(guarded, host, port, drain, shared) as url, closing(app.state.runs):
        yield url
