"""Failures of a reply that a client can tell apart, and act on."""

from runner.errors import InputError, ModelyardError


class ReplyError(ModelyardError):
    """It keeps its status on its way to the client. `code` and `param` are as in OpenAI's errors."""

    def __init__(
        self,
        status: int,
        cause: str,
        fix: str,
        code: str | None = None,
        param: str | None = None,
        retry_after: str | None = None,
    ) -> None:
        super().__init__(cause, fix)
        self.status, self.code, self.param, self.retry_after = status, code, param, retry_after


class BadEngineRequest(ModelyardError):
    """One of our engines refused a request. That is our fault, unless it holds a part of the client's as it came."""

    def as_the_clients_fault(self, param: str | None = None) -> ReplyError:
        return ReplyError(422, self.cause, "Correct the request.", param=param)


class CutShort(ModelyardError):
    """The engine went away in the middle of a reply."""


class ContextExceeded(ReplyError, InputError):
    def __init__(self, needed: int | None, most: int, param: str = "messages") -> None:
        what = "The system messages, the tools and the newest message take" if param == "messages" else "The prompt has"
        super().__init__(
            400,
            f"{what} {needed or 'too many'} tokens, and the model's maximum context length for an input is {most}.",
            "Send less, or raise serving.max_model_len, and generation.max_input_tokens if that is set.",
            "context_length_exceeded",
            param,
        )


class TakesNoTools(ReplyError, InputError):
    def __init__(self) -> None:
        super().__init__(
            422,
            "This model cannot call tools: its formatter writes none, or none in a layout that can be read.",
            'Leave `tools` out, send tool_choice "none", or serve a model whose own chat template takes tools.',
            "unsupported_parameter",
            "tools",
        )
