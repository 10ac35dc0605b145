"""Plays users who ask again until a reply is short, and then go on. It sends nothing but ordinary chat requests.

python impatient_users.py URL USERS. The questions are model-written.
"""

import random
import sys
from typing import Any

from openai import OpenAI

QUESTIONS = ["Who are you?", "What is tea?", "Why is the sky blue?", "Can you swim?", "Is it cold?", "What is a cat?"]
LONGEST_WORDS, MOST_TRIES = 12, 4


def main(url: str, users: int) -> None:
    client = OpenAI(base_url=url, api_key="unused", max_retries=10)  # it waits for the gateway to start
    for number in range(users):
        said: list[Any] = [{"role": "user", "content": random.Random(number).choice(QUESTIONS)}]
        replies: list[str] = []
        while len(replies) < MOST_TRIES and all(len(reply.split()) > LONGEST_WORDS for reply in replies):
            seed = MOST_TRIES * number + len(replies)
            answer = client.chat.completions.create(model="chat", messages=said, user=f"user-{number}", seed=seed)
            replies.append(answer.choices[0].message.content or "")
        said += [{"role": "assistant", "content": min(replies, key=len)}, {"role": "user", "content": "Thanks!"}]
        client.chat.completions.create(model="chat", messages=said, user=f"user-{number}", max_tokens=4)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
