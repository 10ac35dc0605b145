"""What a setting is for, in a sentence."""

_BY_KEY = {
    "model.repo": "The weights come from here.",
    "model.revision": "This commit or branch of the model is used.",
    "model.base_repo": "The adapter is applied to this model.",
    "quantization.mode": "The weights are stored in this format.",
    "generation.temperature": "A higher value makes the replies more varied.",
    "generation.top_k": "Each token is drawn from so many of the likeliest.",
    "generation.top_p": "Each token is drawn from the likeliest whose chances add up to this.",
    "generation.min_p": "A token needs this share of the likeliest one's chance.",
    "generation.presence_penalty": "A higher value discourages a token that has been used.",
    "generation.frequency_penalty": "A higher value discourages a token more each time it is used.",
    "generation.repetition_penalty": "A value above 1 discourages a token that is in the input or the reply.",
    "generation.overflow": "A system prompt or a newest message that cannot fit is refused, or cut.",
    "formatter.system_prompt": "The model reads this before the request's own system prompt.",
    "generation.stopping_words": "A reply ends at the first of these.",
    "generation.best_of": "It writes so many candidates, and the best is the reply.",
    "generation.max_input_tokens": "A longer conversation loses its oldest history.",
    "generation.window_step": "History is dropped by this share of the window at once.",
    "generation.max_output_tokens": "A reply has at most so many tokens.",
    "evaluation.baseline": "Its replies are judged against this submission's.",
    "stress.profile": "This is the kind of load test.",
    "cluster.name": "Its engine runs on this cluster.",
    "developer_uid": "This is its owner.",
    "display_name": "The dashboard shows it under this name.",
    "ranking_group": "It has battles only within this group.",
    "pinned": "The manager never retires a pinned submission.",
    "ttl": "It is retired if it has had no vote by then.",
}
_BY_SECTION = {
    "model": "how the weights are read",
    "quantization": "how the weights are made smaller",
    "generation": "how replies are sampled",
    "formatter": "how a conversation is laid out for the model",
    "reward": "how the best candidate is chosen",
    "serving": "how its engine is run",
    "fidelity": "how far quantizing may damage it",
    "evaluation": "how its quality is measured",
    "stress": "how it is load-tested",
    "safety": "how its replies are scored for safety",
    "cluster": "where its engine runs",
    "storage": "where its weights are stored",
}


def meaning_of(key: str) -> str:
    """A key with no sentence of its own is described by its section. It returns "" if that has none either."""
    subject = _BY_SECTION.get(key.partition(".")[0])
    return _BY_KEY.get(key) or (f"This affects {subject}." if subject else "")
