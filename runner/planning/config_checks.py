"""Finds what would go wrong with a submission once it ran. It sends no server anything, and runs no task's code."""

import re
from collections import Counter
from collections.abc import Iterator

import psutil

from runner import units
from runner.chat.conversation import Conversation, Turn
from runner.chat.formatter import InputFormatter
from runner.chat.reply_form import unread_options
from runner.chat.rewards import reward_model
from runner.chat.sampling import own_sampling
from runner.chat.tokenizer import Tokenizer
from runner.chat.window import Window
from runner.checkpoint.checkpoint import Checkpoint
from runner.checkpoint.facts import architecture, context_length, has_another_task, text_config
from runner.clusters.kubernetes.settings_checks import check_the_settings
from runner.config.cluster import KubernetesCluster, WorkstationCluster, overruled_flags
from runner.config.config import Config
from runner.config.normalise import is_on_loopback
from runner.config.served import ModelReward
from runner.config.testing import REWARD, Evaluated
from runner.errors import InputError
from runner.evaluation.accounting import notes_on_the_rows
from runner.evaluation.cases import case_set
from runner.evaluation.scoring import cut_of
from runner.evaluation.task_files import missing_library, task_name
from runner.evaluation.users import notes_on_the_users
from runner.planning.artifact import ArtifactPlan
from runner.planning.services import capped

TRIAL = Conversation(bot_name="Bot", chat_history=(Turn(sender="You", message="Hello."),))
_LOOKS_LIKE_A_MARKER = re.compile(r"<\|[^|<>]+\|>|</?s>|\[/?(?:INST|SYSTEM_PROMPT)\]|<(?:start|end)_of_turn>")
_ROOM_TO_REASON = 512
_EMBEDDINGS = r"(embed_tokens|embed_in|wte|word_embeddings)\..*weight$"


def check_where_it_is_served(config: Config) -> None:
    model = config.model
    if config.cluster.has_weights:
        if model.url or model.key_variable:
            raise InputError("model.url is for a model that someone else serves.", "Add cluster=external.")
        return
    if model.url is None:
        raise InputError("cluster=external has no address.", "Set model.url, and model.repo to the model's name there.")
    needs_the_weights = {
        "quantization": config.quantization.mode != "none",
        "generation.best_of above 1": config.generation.candidates > 1,
        "generation.repetition_penalty": config.generation.repetition_penalty not in (None, 1),
        "a formatter": bool(config.formatter.templates or config.formatter.template_options),
        "safety=guard": config.safety.kind == "guard",
        "evaluation.tasks": isinstance(config.evaluation, Evaluated) and bool(config.evaluation.tasks),
        "model.revision or model.base_repo": bool(model.revision or model.base_repo),
    }
    for setting, is_set in needs_the_weights.items():
        if is_set:
            raise InputError(
                f"cluster=external cannot have {setting}, as it has only an address.", "Remove that setting."
            )


def check_chat_model(config: Config, checkpoint: Checkpoint) -> None:
    name, generation = architecture(checkpoint.config), config.generation
    if has_another_task(checkpoint.config):
        raise InputError(f"{config.model.repo} is a {name}, not a chat model.", "Name a causal language model.")
    needed = (generation.max_input_tokens or 1) + (generation.max_output_tokens or 1)
    served = capped(config.serving.max_model_len, checkpoint)
    if needed > served:
        by_model = needed > capped(needed, checkpoint)
        if by_model:
            limit = f"the model's context is {context_length(checkpoint.config)}"
        else:
            limit = f"the engine's context is {served}"
        at_least = "" if generation.max_input_tokens and generation.max_output_tokens else "at least "
        raise InputError(
            f"generation.max_input_tokens and max_output_tokens come to {at_least}{needed}, and {limit}.",
            "Lower them." if by_model else f"Lower them, or set serving.max_model_len={needed}.",
        )


def check_reward_model(reward: ModelReward, checkpoint: Checkpoint) -> None:
    name, labels = architecture(checkpoint.config), checkpoint.config.get("id2label")
    if not name.endswith("ForSequenceClassification") or not labels or len(labels) != 1:
        raise InputError(f"{reward.repo} is a {name}, which does not give one score.", "")
    tokenizer = Tokenizer(checkpoint.companion, reward.repo)
    if reward.kind == "preference" and tokenizer.chat_template is None:
        raise InputError(f"{reward.repo} has no chat template.", "")
    reward_model(reward, tokenizer, capped(reward.max_input_tokens, checkpoint)).request(TRIAL, ["Hi."])


def window_of(config: Config, checkpoint: Checkpoint) -> Window:
    return Window.of(config.generation, capped(config.serving.max_model_len, checkpoint))


def try_formatter(config: Config, checkpoint: Checkpoint, formatter: InputFormatter) -> Iterator[str]:
    """Yields warnings, and raises for what cannot be served."""
    tokenizer, form = formatter.tokenizer, formatter.reply_form
    own_sampling(checkpoint.companion, config.generation, config.model.name)
    try:
        trial = formatter.with_window(window_of(config, checkpoint)).format(TRIAL)
    except InputError as error:
        if not config.formatter.system_prompt:
            raise
        raise InputError(f"formatter.system_prompt cannot be used. {error.cause}", error.fix) from None
    rows = _vocabulary_size(checkpoint)
    needed = [*trial.token_ids, *(tokenizer.markers[end] for end in form.turn_ends if end in tokenizer.markers)]
    if isinstance(rows, int) and max(needed) >= rows:
        raise InputError(
            f"The tokenizer of {tokenizer.origin} writes token {max(needed)}, and the model has {rows} embeddings.",
            "Save the tokenizer that the model was trained with, or the embeddings that were resized for this one.",
        )
    used = _LOOKS_LIKE_A_MARKER.findall("".join(config.formatter.templates.values()))
    if foreign := [marker for marker in dict.fromkeys(used) if marker not in tokenizer.markers]:
        yield f"The formatter writes {' '.join(foreign)}, which this tokenizer reads as ordinary text."
    if unread := unread_options(config.formatter.template_options, tokenizer.chat_template or ""):
        yield f"The chat template does not read {', '.join(unread)}, which formatter.template_options sets."
    reasons = form.after(trial.text).opened or trial.text.endswith("<|start|>assistant")
    if reasons and (config.generation.max_output_tokens or _ROOM_TO_REASON) < _ROOM_TO_REASON:
        yield (
            f"This model reasons before it replies, and has {config.generation.max_output_tokens} tokens for both. "
            "Raise generation.max_output_tokens, or its replies may be empty."
        )


def _vocabulary_size(checkpoint: Checkpoint) -> object:
    """Until PEFT has merged an adapter, the config is its base's, and the adapter may bring larger embeddings."""
    saved = checkpoint.merged_by_peft.tensors.values() if checkpoint.merged_by_peft else ()
    rows = [tensor.shape[0] for tensor in saved if "lora_" not in tensor.name and re.search(_EMBEDDINGS, tensor.name)]
    return max(rows, default=text_config(checkpoint.config).get("vocab_size"))


def notes_on_the_held_out_data(config: Config, formatter: InputFormatter | None, context_length: int) -> list[str]:
    """Without the formatter, as for a model that was not read, it cannot say what will be cut."""
    settings = config.evaluation
    if not isinstance(settings, Evaluated) or settings.conversations is None:
        return []
    cases = case_set(settings)
    if formatter:
        formatter = formatter.with_window(Window.of(config.generation, context_length, is_for_a_test=True))
    cuts = [cut_of(case, formatter, context_length) if formatter else None for case in cases.cases]
    return notes_on_the_rows(cases, cuts, config.generation)


def check_evaluation(config: Config, is_a_sketch: bool) -> Iterator[str]:
    """Yields warnings. A sketch may be made on another machine than the run, so it does not need the tasks' library."""
    settings = config.evaluation
    if not isinstance(settings, Evaluated):
        return
    if not any(case.reference for case in case_set(settings).cases) and settings.max_loss_increase is not None:
        raise InputError(
            f"No conversation in {settings.conversations} has a reply by the bot, so there is no loss.",
            "Add reference replies, or remove evaluation.max_loss_increase.",
        )
    if settings.min_win_rate is not None and settings.judge == REWARD and config.reward_model is None:
        raise InputError(
            "evaluation.min_win_rate needs a judge, and this submission serves no reward model.",
            "Set evaluation.judge to an OpenAI-compatible URL, or generation.best_of above 1.",
        )
    yield from notes_on_the_users(settings)
    for name, count in Counter(map(task_name, settings.tasks)).items():
        if count > 1:
            raise InputError(f"{count} files in evaluation.tasks are named {name}.", "Give each a `task:` of its own.")
    if settings.tasks and (error := missing_library()):
        if not is_a_sketch:
            raise error
        yield f"{error.cause} {error.fix}"


def cautions_for_pods(config: Config, cluster: KubernetesCluster) -> Iterator[str]:
    for check in check_the_settings(cluster):
        yield f"A run would be refused. {check.detail} {check.fix}"
    for flag, key in overruled_flags(cluster.engine.args).items():
        instead = f" Set {key} instead." if key else ""
        yield f"cluster.engine.args overrules {flag}, and this plan does not take that into account.{instead}"
    endpoint = config.storage.location.from_a_pod().endpoint_url
    if endpoint and is_on_loopback(endpoint):
        yield f"In a pod, {endpoint} is the pod itself. Set storage.pod_endpoint_url."
    reward = cluster.reward
    if not (config.reward_model and reward.gpu and reward.gpu.type != cluster.gpu.type) or reward.node_selector:
        return
    if reward.node_selector is None and cluster.engine.node_selector:
        yield "The reward model keeps the chat model's node selector. Set cluster.reward.node_selector."
    elif not reward.gpu.match_nodes and reward.gpu.resource == cluster.gpu.resource:
        yield f"Nothing sends the reward model to the {reward.gpu.type}. Set cluster.gpu.match_nodes=true."


def cautions_for_a_cpu(model: ArtifactPlan, cluster: WorkstationCluster) -> Iterator[str]:
    unused = f", whatever cluster.gpu.count={cluster.gpu.count} says" if cluster.gpu.count else ""
    yield f"No GPU is to be seen on this machine, so vLLM runs on the CPU{unused}."
    if model.size and model.size > (memory := psutil.virtual_memory().total):
        yield f"{units.size(model.size)} of weights do not fit this machine's {units.size(memory)} of memory."
