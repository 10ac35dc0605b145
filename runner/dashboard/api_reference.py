"""The API's routes, with examples that can be copied and run."""

import json
import shlex

from fastapi import Request

from runner.dashboard.rendering import page_router, render
from runner.serving.access import Caller
from runner.serving.directory import Serving
from runner.serving.dispatch import Dispatch

router = page_router()
_SAID, _ANSWERED_BY = "Good morning! The bread is still warm.", "knight_v2"
_LISTED = {"id": "", "object": "model", "created": 0, "owned_by": "modelyard"}
_COMPLETION = {
    "id": "chatcmpl-6b35fdda…",
    "created": 1798700506,
    "object": "chat.completion",
    "model": _ANSWERED_BY,
    "choices": [
        {
            "index": 0,
            "message": {"role": "assistant", "content": _SAID, "refusal": None},
            "logprobs": None,
            "finish_reason": "stop",
        }
    ],
    "usage": {
        "prompt_tokens": 32,
        "completion_tokens": 10,
        "total_tokens": 42,
        "prompt_tokens_details": {"cached_tokens": 0},
    },
}
_INPUT = "<|im_start|>system\nMira is a cheerful baker.<|im_end|>\n<|im_start|>user\nHello!<|im_end|>\n…"
_REPLY = {
    "model_input": _INPUT,
    "reward_input": _INPUT,
    "model_output": _SAID,
    "model_name": _ANSWERED_BY,
    "reply_id": "reply-6b35fdda…",
}


@router.get("/docs")
async def docs(request: Request, dispatcher: Dispatch, caller: Caller = None) -> str:
    """Anybody may read this page, so the examples name a real model only for those who have signed in."""
    model = _a_live_model(await dispatcher.directory.serving()) if caller else None
    examples = _examples(str(request.base_url).rstrip("/"), model or "MODEL", bool(request.app.state.tokens.by_role))
    return render("docs", spec=request.app.openapi(), examples=examples, model=model)


def _a_live_model(serving: Serving) -> str | None:
    return next(iter([*serving.aliases_that_answer(), *reversed(list(serving.rows))]), None)


def _examples(url: str, model: str, has_tokens: bool) -> dict[str, tuple[str, object]]:
    """Returns the code of each example, and an answer like those that it gets, by its title."""

    def curl(path: str, body: object = None) -> str:
        lines = [f"curl {shlex.quote(url + path)}"]
        if has_tokens:
            lines.append('-H "Authorization: Bearer $MODELYARD_CHAT_TOKEN"')
        if body:
            lines += ['-H "Content-Type: application/json"', f"-d {shlex.quote(json.dumps(body))}"]
        return " \\\n  ".join(lines)

    messages = [{"role": "user", "content": "Hello!"}]
    conversation = {
        "bot_name": "Mira",
        "memory": "Mira is a cheerful baker.",
        "chat_history": [{"sender": "You", "message": "Hello!"}],
    }
    key = 'os.environ["MODELYARD_CHAT_TOKEN"]' if has_tokens else '"unused"'
    client = [
        *(["import os"] if has_tokens else []),
        "from openai import OpenAI",
        "",
        f"client = OpenAI(base_url={json.dumps(url + '/v1')}, api_key={key})",
        f"stream = client.chat.completions.create(\n    model={json.dumps(model)},",
        f"    messages={json.dumps(messages)},\n    stream=True,\n)",
        "for chunk in stream:",
        '    print(chunk.choices[0].delta.content or "", end="")',
    ]
    score = {"reply_id": "REPLY_ID", "name": "thumbs", "value": True}
    return {
        "List the models": (curl("/v1/models"), {"object": "list", "data": [_LISTED | {"id": model}]}),
        "Get a reply with curl": (curl("/v1/chat/completions", {"model": model, "messages": messages}), _COMPLETION),
        "Score that reply, by its id": (curl("/v1/feedback", score), score | {"value": 1.0}),
        "Stream a reply with the openai client": ("\n".join(client), _SAID),
        "Talk to a character, and see the model's exact input": (curl(f"/models/{model}/chat", conversation), _REPLY),
    }
