"""The pages. They are rendered here; static/app.js only calls the same routes as any client."""

import json
from functools import cache
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qs

import jinja2
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from runner import units
from runner.arena.standings import leaderboard
from runner.gateway.access import COOKIE, Caller, Tokens
from runner.gateway.admin_routes import Row
from runner.gateway.dispatch import Dispatch
from runner.registry.registry import Registry
from runner.reports import races
from runner.reports.document import STYLE
from runner.reports.files import document, subjects
from runner.reports.records import records
from runner.reports.usage import holding, hours, money, read_usage

router = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)
_HERE = Path(__file__).parent
_PAGE = 100
_STATIC = {"style.css": [STYLE, _HERE / "static/dashboard.css"], "app.js": [_HERE / "static/app.js"]}


async def _signed_in(caller: Caller) -> None:
    if caller is None:
        raise HTTPException(303, "Sign in.", {"Location": "/login"})


async def _as_admin(caller: Caller) -> None:
    await _signed_in(caller if caller == "admin" else None)


ANYONE, ADMIN = [Depends(_signed_in)], [Depends(_as_admin)]


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(_HERE / "pages")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["pretty"] = lambda value: json.dumps(value, indent=2, ensure_ascii=False)
    return environment


def _page(name: str, **values: Any) -> str:
    return _templates().get_template(f"{name}.html.j2").render(page=name, **values)


@router.get("/", dependencies=ANYONE)
def board(
    request: Request,
    caller: Caller,
    search: str = "",
    status: str = "",
    owner: str = "",
    group: str = "",
    page: Annotated[int, Query(ge=1)] = 1,
) -> str:
    registry, arena = request.app.state.registry, request.app.state.site.arena
    rows = leaderboard(registry, arena, search=search, status=status, developer_uid=owner, ranking_group=group)
    shown = rows[(page - 1) * _PAGE : page * _PAGE]
    ends = [arena.bar - 1, arena.bar + 1, *(end for row in shown for end in row["celo_interval"] or ())]
    return _page(
        "leaderboard",
        rows=shown,
        first=(page - 1) * _PAGE + 1,
        total=len(rows),
        next_page=f"?{request.url.include_query_params(page=page + 1).query}" if page * _PAGE < len(rows) else None,
        filters={"search": search, "status": status, "owner": owner, "group": group},
        place=lambda rating: round(100 * (rating - min(ends)) / (max(ends) - min(ends)), 1),
        bar=arena.bar,
        admin=caller == "admin",
        races=[races.headline(race) for race in races.read_races(registry) if not race.ended],
    )


@router.get("/ui/races", dependencies=ANYONE)
def all_races(request: Request, caller: Caller) -> str:
    return _page("races", races=races.read_races(request.app.state.registry), words=races, admin=caller == "admin")


@router.get("/ui/submissions/{submission_id}", dependencies=ADMIN)
def one(row: Row, request: Request) -> str:
    registry: Registry = request.app.state.registry
    (record,) = records(registry, [row], request.app.state.site.arena)
    return _page("submission", record=record, actions=registry.journal.actions(row.id))


@router.get("/ui/submissions/{submission_id}/report", dependencies=ADMIN)
def report(row: Row, request: Request) -> str:
    return document(subjects(request.app.state.registry, [row.id])).html()


@router.get("/ui/chat", dependencies=ANYONE)
async def playground(dispatcher: Dispatch, model: str = "") -> str:
    serving = await dispatcher.directory.serving()
    return _page("chat", models=[*serving.aliases, *serving.rows], chosen=model)


@router.get("/ui/vote", dependencies=ANYONE)
async def voting(dispatcher: Dispatch, request: Request) -> str:
    groups = {row.ranking_group for row in (await dispatcher.directory.serving()).rows.values()}
    kept_for = request.app.state.site.arena.keep_texts
    return _page("vote", groups=sorted(groups), kept_for=kept_for and units.in_words(kept_for))


@router.get("/ui/gpus", dependencies=ADMIN)
def gpus(request: Request) -> str:
    registry: Registry = request.app.state.registry
    words = {"holding": holding, "hours": hours, "money": money}
    return _page("gpus", usage=read_usage(registry), aliases=registry.fleets.aliases(), **words)


@router.get("/docs")
def docs(request: Request) -> str:
    return _page("docs", spec=request.app.openapi())


@router.get("/login")
def login_form() -> str:
    return _page("login", failed=False)


@router.post("/login")
async def login(request: Request) -> Response:
    tokens: Tokens = request.app.state.tokens
    role = tokens.role_of(parse_qs((await request.body()).decode(errors="replace")).get("token", [""])[0].strip())
    if role is None:
        return HTMLResponse(_page("login", failed=True), 401)
    response = RedirectResponse("/", 303)
    secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, tokens.cookie(role), httponly=True, samesite="strict", secure=secure)
    return response


@router.get("/static/{name}")
def static(name: str) -> Response:
    if name not in _STATIC:
        raise HTTPException(404, "There is no such file.")
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    return Response("".join(path.read_text() for path in _STATIC[name]), media_type=kind)
