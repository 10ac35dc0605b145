"""How an engine's context is divided between a conversation and its reply."""

from dataclasses import dataclass, replace

from runner.config.served import Generation


@dataclass(frozen=True)
class Window:
    tokens: int
    """History is dropped until the input has no more."""
    most: int
    """What cannot be dropped may take this many."""
    cuts: bool
    """Any text may be cut to fit."""
    is_for_a_test: bool = False
    """A test's conversation is cut where a user's would be refused."""
    step: float = 0
    """History is dropped by this share of the tokens at once."""

    @classmethod
    def cutting(cls, tokens: int) -> "Window":
        return cls(tokens, tokens, cuts=True)

    @classmethod
    def of(
        cls, generation: Generation, context: int, reply_tokens: int | None = None, is_for_a_test: bool = False
    ) -> "Window":
        """History leaves the reply its limit, up to half of the context, or a quarter if it has no limit."""
        for_the_reply = min(reply_tokens or generation.max_output_tokens or context // 4, context // 2)
        tokens = generation.max_input_tokens or context - for_the_reply
        most = generation.max_input_tokens or context - 1
        return cls(tokens, most, generation.overflow == "cut", is_for_a_test, generation.window_step)

    def within(self, room: int) -> "Window":
        return replace(self, tokens=min(self.tokens, room), most=min(self.most, room))
