"""A conversation as the prompt of a row for TRL's trainers."""

from runner.chat.conversation import Conversation
from runner.chat.tools import Json


def as_a_prompt(conversation: Conversation) -> list[Json]:
    """The persona and the example conversation are the system message, as they are for a model's chat template."""
    persona = "\n\n".join(part for part in (conversation.memory, conversation.prompt) if part.strip())
    turns: list[Json] = [
        {"role": conversation.role_of(turn), "content": turn.message} for turn in conversation.chat_history
    ]
    if closing := conversation.without_closing_instructions()[1]:
        # TRL takes no prompt that ends on a system message, so the instructions are the user's.
        del turns[-len(closing) :]
        said = turns.pop()["content"] if turns and turns[-1]["role"] == "user" else ""
        if text := "\n\n".join(filter(None, [said, *(turn.message for turn in closing)])):
            turns.append({"role": "user", "content": text})
    return [{"role": "system", "content": persona}, *turns] if persona else turns
