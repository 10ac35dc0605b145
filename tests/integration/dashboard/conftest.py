"""A gateway in front of a busy registry. The tests of a module share it, and leave its submissions as they are."""

from contextlib import ExitStack
from dataclasses import dataclass

import httpx2
import pytest
from playwright.sync_api import expect
from sqlalchemy import URL

from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.registry.database import Database
from runner.registry.registry import Registry
from runner.serving.access import Tokens
from testbed.showcase.made_up import StandIn, showcase
from testbed.slots import Slots, serving_slots

TOKENS = {"admin": "marked-admin-token", "chat": "marked-chat-token"}


@dataclass
class Site:
    url: str
    registry: Registry
    engine: Slots
    tokens: dict


@pytest.fixture(scope="module")
def site(tmp_path_factory, tiny_model):
    folder = tmp_path_factory.mktemp("showcase")
    registry = Registry(Database(URL.create("sqlite", database=str(folder / "registry.db"))))
    with pytest.MonkeyPatch.context() as patch, serving_slots() as engine:
        patch.chdir(folder)
        patch.setenv("MODELYARD_HOME", str(folder))
        with (
            showcase(registry, StandIn(tiny_model, engine.url)),
            running_gateway(registry, compose([]).config, Tokens(TOKENS)) as url,
        ):
            yield Site(url, registry, engine, TOKENS)


@pytest.fixture
def visit(site, page):
    """Opens a page in the browser, by way of the sign-in page."""
    expect.set_options(timeout=30_000)

    def visit(path, role="admin"):
        page.context.clear_cookies()
        page.goto(site.url + path)
        page.get_by_label("Token").fill(TOKENS[role])
        with page.expect_navigation():
            page.keyboard.press("Enter")
        return page

    return visit


@pytest.fixture
def client(site):
    def client(role):
        headers = {"Authorization": f"Bearer {TOKENS[role]}"} if role else {}
        return clients.enter_context(httpx2.Client(base_url=site.url, headers=headers, trust_env=False, timeout=60))

    with ExitStack() as clients:
        yield client
