"""Has a submission hold whole conversations. Each turn is stored as it ends, so a run that is killed loses none."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from runner.chat.conversation import Conversation, Turn
from runner.chat.judge_client import JudgeClient
from runner.chat.reply_errors import ReplyError
from runner.chat.tools import whole_characters
from runner.config.testing import Evaluated
from runner.errors import InputError, ModelyardError
from runner.evaluation.dialogues import Exchange, Played, dialogues_in, is_finished
from runner.evaluation.users import Said, UserSet
from runner.operations.jobs import exclusive_load_lease
from runner.operations.measuring import Measurer
from runner.registry.registry import Registry
from runner.registry.tables import SubmissionRow
from runner.runtime.threads import map_in_threads

_TOKENS_OF_A_MESSAGE = 80
Chat = list[dict[str, str]]
PlayTheUser = Callable[[Sequence[Chat]], list[str]]


def find_user(registry: Registry, name: str) -> SubmissionRow:
    if row := registry.submissions.find(name):
        return row
    raise InputError(
        f"evaluation.dialogue.user is {name!r}, which is no submission.",
        "Write recorded, a URL, or an id that `status` lists. An alias will not do, since it moves.",
    )


def finished_dialogues(model: Measurer, users: UserSet) -> list[Played] | None:
    """Only the newest can be unfinished, so if it is, those before it count."""
    finished = (row for skip in (0, 1) if is_finished(row := model.stored(users, skip), users))
    return next((dialogues_in(row, users, model.config.formatter.system_prompt) for row in finished), None)


def play(
    model: Measurer, users: UserSet, settings: Evaluated, again: bool = False, anew: bool = False
) -> tuple[list[Played], int | None]:
    """Plays the turns that are not stored, and returns all with their measurement's number.

    `again` replays finished dialogues, and `anew` unfinished ones too.
    """
    system_prompt = model.config.formatter.system_prompt
    if not again and is_finished(row := model.stored(users), users):
        return dialogues_in(row, users, system_prompt), row.number if row else None
    partner = _partner(model, settings.dialogue.user_submission)
    partners = [partner.deployment] if partner else []
    with exclusive_load_lease(model.registry, model.deployment, model.reporter, *partners):
        row = model.stored(users)  # another variant may just have played their baseline's
        row = None if again and is_finished(row, users) else row
        dialogues, number = dialogues_in(None if anew else row, users, system_prompt), row.number if row else None
        total, width = sum(users.turns), model.deployment.model.replies_at_once
        if 0 < (done := _replies_in(dialogues)) < total:
            model.reporter.log(f"resuming the dialogues after {done} of {total} replies", important=True)
        user = None if users.is_recorded else partial(_by_a_submission, partner) if partner else _at_a_url(settings)
        while places := [n for n, turns in enumerate(users.turns) if len(dialogues[n].exchanges) < turns][:width]:
            going_on = [dialogues[place] for place in places]
            for place, longer in zip(places, _one_turn(model, going_on, user, settings), strict=True):
                dialogues[place] = longer
            number = _store(model, users, dialogues, number)
            model.reporter.display.progress(_replies_in(dialogues), total, "requests")
    return dialogues, number


def _one_turn(
    model: Measurer, dialogues: Sequence[Played], user: PlayTheUser | None, settings: Evaluated
) -> list[Played]:
    chats = [one.user.chat_for_its_player(one.pairs) for one in dialogues if user and one.exchanges]
    written = iter(user(chats) if user and chats else ())

    def next_message(dialogue: Played) -> Said:
        if not (user and dialogue.exchanges):
            return dialogue.user.messages[len(dialogue.exchanges)]
        if not (message := whole_characters(next(written)).strip()):
            raise ModelyardError(
                f"{settings.dialogue.user}, which plays the user, wrote nothing.",
                "Name a chat model in evaluation.dialogue.user.",
            )
        return (Turn(dialogue.user.start.user_name, message),)

    said = list(map(next_message, dialogues))
    asked = [dialogue.conversation.followed_by(message) for dialogue, message in zip(dialogues, said, strict=True)]
    try:
        replies = model.replies(asked, settings.output_tokens, seeded=True)
    except ReplyError as error:
        if error.status not in (400, 413, 422):
            raise
        raise ModelyardError(
            f"At turn {len(dialogues[0].exchanges) + 1} of a dialogue: {error.cause}",
            "If that is too long for the model, set generation.max_input_tokens, or lower evaluation.dialogue.turns.",
        ) from None
    return [
        replace(
            one, exchanges=[*one.exchanges, Exchange(said=message, reply=reply.text, was_stopped=reply.was_stopped)]
        )
        for one, message, reply in zip(dialogues, said, replies, strict=True)
    ]


def _partner(model: Measurer, name: str | None) -> Measurer | None:
    if name is None:
        return None
    row = find_user(model.registry, name)
    if row.id == model.submission_id:
        return model
    partner = Measurer.of_a_row(row, model.registry, model.reporter)
    if partner is None or row.status != "deployed":
        raise ModelyardError(
            f"{row.id} is {row.status}, so it cannot play the user.",
            "Deploy it again, or name another evaluation.dialogue.user.",
        )
    partner.require_room_beside(model, "user", "Name another evaluation.dialogue.user, or raise the cap.")
    return partner


def _by_a_submission(partner: Measurer, chats: Sequence[Chat]) -> list[str]:
    conversations = [Conversation.from_messages(chat) for chat in chats]
    return [reply.text for reply in partner.replies(conversations, _TOKENS_OF_A_MESSAGE, seeded=True)]


def _at_a_url(settings: Evaluated) -> PlayTheUser:
    client = JudgeClient(settings.dialogue.user, settings.dialogue.user_model, "evaluation.dialogue.user", "user")
    return partial(map_in_threads, lambda chat: client.complete(chat, max_tokens=_TOKENS_OF_A_MESSAGE)[0])


def _store(model: Measurer, users: UserSet, dialogues: Sequence[Played], number: int | None) -> int:
    measurements = model.registry.measurements
    items = [{"exchanges": [each.model_dump(mode="json") for each in one.exchanges]} for one in dialogues]
    if number is None:
        return measurements.add(model.submission_id, users.name, model.deployment.model.name, items).number
    measurements.revise(number, items)
    return number


def _replies_in(dialogues: Sequence[Played]) -> int:
    return sum(len(dialogue.exchanges) for dialogue in dialogues)
