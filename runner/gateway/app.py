"""The gateway's routes. All that it knows is in the registry, so any number of replicas can run."""

from collections.abc import Sequence

from fastapi import APIRouter, FastAPI

from runner.config.site import Site
from runner.gateway import arena_routes, feedback_routes, openai_routes, playground_routes
from runner.registry.registry import Registry
from runner.serving.access import Tokens
from runner.serving.chat_app import create_chat_app


def create_gateway(registry: Registry, site: Site, tokens: Tokens, more_routes: Sequence[APIRouter] = ()) -> FastAPI:
    if tokens.by_role:  # or one developer's own gateway would sign the whole team out
        registry.sessions.follow_tokens(tokens.marks(registry.id))
    routes = [openai_routes.router, feedback_routes.router, arena_routes.router, playground_routes.router, *more_routes]
    app = create_chat_app(registry, site, tokens, routes)
    app.state.feedback_limits = feedback_routes.FeedbackLimits(registry, site.replies.feedback_rate)
    app.state.failed_in_a_battle = {}
    return app
