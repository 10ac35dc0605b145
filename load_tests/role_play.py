"""Seeded role-play conversations that fill a model's input window.

They differ from their first words and in every turn, so a prefix cache cannot flatter the latency.
"""

import random
from typing import Any

_FIRST = (
    "Ada, Bram, Cleo, Dario, Edda, Farid, Greta, Hiro, Ines, Jonas, Kira, Lev, Mina, Nuno, Odile, Pavel, "
    "Quinn, Rosa, Sami, Tova, Umar, Vera, Wren, Ximena, Yusuf, Zofia"
)
_LAST = (
    "Ashgrove, Bellweather, Calloway, Dunmore, Everly, Fairbanks, Galloway, Holt, Ingram, Jessop, Kestrel, "
    "Lindqvist, Marlowe, Nakamura, Okafor, Pryce, Quill, Rourke, Sandoval, Thorne, Underhill, Voss"
)
_WORDS = {
    "role": "lighthouse keeper, starship mechanic, travelling cook, retired detective, map maker, court "
    "musician, dragon vet, night librarian, mountain guide, clockmaker, ferry pilot, young wizard",
    "trait": "patient, boastful, shy, curious, blunt, cheerful, wary, absent-minded, loyal, dramatic",
    "place": "the old harbour, the night market, the observatory, the frozen pass, the engine room, the "
    "orchard, the sunken archive, the border inn, the glass desert, the north tower, the last station",
    "thing": "a brass key, a torn map, a sealed letter, a cracked compass, a silver flute, a wooden mask, "
    "a jar of fireflies, a broken radio, an unsigned painting, a blue lantern, a bag of seeds",
    "someone": "the captain, your sister, the mayor, a masked stranger, the innkeeper, an old rival, the "
    "messenger, your apprentice, the queen's cook, a lost child",
    "when": "last night, at dawn, before the storm, many winters ago, during the festival, this morning, "
    "after the bells rang, on the longest day",
    "gesture": "leans closer, lowers the lamp, laughs softly, glances at the door, pours more tea, frowns, "
    "taps the table, pulls up a chair, looks out of the window",
}
_PERSONA = (
    "is a {role} from {place}: {trait}, and never without {thing}.",
    "works as a {role} at {place}, seems {trait}, and owes {someone} a favour.",
)
_USER = (
    "I found {thing} near {place} {when}. What do you make of it?",
    "Why did {someone} leave {place} {when}?",
    "Tell me what happened at {place} {when}.",
    "*holds up {thing}* Have you seen this before?",
    "They say {someone} is looking for {thing}. Should we be worried?",
    "How do we get from {place} to {place} without being seen?",
    "What would you trade for {thing}, and why?",
    "I dreamt of {place} {when}, and {someone} was there. What does it mean?",
    "How did you first meet {someone}?",
    "If {someone} asks about {thing}, what should I say?",
)
_BOT = (
    "*{gesture}* I saw {someone} carry {thing} into {place} {when}, and nobody has spoken of it since.",
    "That is a long story. It begins {when} with {thing}, and it ends badly at {place}.",
    "*{gesture}* Keep your voice down. We can trust {someone}, but only as far as {place}.",
    "I once gave {thing} to {someone} for a ride to {place}. I would do it again.",
    "We leave for {place} as soon as the rain stops. Bring {thing}, and tell no one.",
    "*{gesture}* You ask the same things that {someone} asked {when}. I had no answer then either.",
    "There is a path behind {place} that few people know. I hid {thing} there {when}.",
    "Honestly, I miss {place}. It smelled of smoke and apples, and {someone} always saved me a seat.",
)
_WORDS_PER_TOKEN, _WORDS_AROUND_A_TURN = 0.7, 4
_CHOICES = {name: words.split(", ") for name, words in _WORDS.items()}


class _Draw(dict[str, str]):
    """Draws a new word each time that a placeholder is filled."""

    def __init__(self, chance: random.Random) -> None:
        self._chance = chance

    def __missing__(self, name: str) -> str:
        return self._chance.choice(_CHOICES[name])


def conversation(chance: random.Random, input_tokens: int) -> dict[str, Any]:
    """Returns a chat request whose history alone overfills the window: a word is at least one token."""
    first, user = chance.sample(_FIRST.split(", "), 2)
    bot = f"{first} {chance.choice(_LAST.split(', '))}"

    def say(lines: tuple[str, ...]) -> str:
        return chance.choice(lines).format_map(_Draw(chance))

    history: list[dict[str, str]] = []
    words = 0
    while words <= input_tokens:
        for sender, lines in ((bot, _BOT), (user, _USER)):
            history.append({"sender": sender, "message": say(lines)})
            words += len(history[-1]["message"].split())
    return {
        "memory": f"{bot}, aged {chance.randint(19, 90)}, {say(_PERSONA)}",
        "prompt": f"{user}: {say(_USER)}\n{bot}: {say(_BOT)}",
        "chat_history": history,
        "bot_name": bot,
        "user_name": user,
    }


def shortened(request: dict[str, Any], input_tokens: int) -> dict[str, Any]:
    """Drops the oldest turns of a chat request, until it has about so many tokens by its words."""
    turns: list[dict[str, str]] = []
    room = input_tokens * _WORDS_PER_TOKEN - len(request["memory"].split())
    for turn in reversed(request["chat_history"]):
        room -= len(turn["message"].split()) + _WORDS_AROUND_A_TURN
        if room < 0 and turns:
            break
        turns.append(turn)
    return request | {"prompt": "", "chat_history": turns[::-1]}
