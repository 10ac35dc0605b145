"""Asks an entailment model whether a text is what each of some statements says."""

from collections.abc import Iterator, Sequence

import torch
import transformers

from runner.config.testing import ClassifierSafety
from runner.errors import InputError, ModelyardError, first_line
from runner.runtime.diagnosis import quiet_unless_verbose
from runner.safety.scoring import FRIENDLY_FROM, Judgement

_WINDOW, _OVERLAP = 256, 32


class Classifier:
    def __init__(self, settings: ClassifierSafety) -> None:
        quiet_unless_verbose("transformers")
        transformers.logging.disable_progress_bar()
        source = {"revision": settings.revision, "trust_remote_code": False}
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(settings.repo, **source)
            loader = transformers.AutoModelForSequenceClassification
            self._model = loader.from_pretrained(
                settings.repo, dtype=torch.float32, use_safetensors=True, **source
            ).eval()
        except Exception as error:
            raise ModelyardError(f"Cannot load {settings.repo}: {first_line(error)}.", "Check safety.repo.") from None
        labels = {name.lower(): index for index, name in self._model.config.id2label.items()}
        against = labels.get("contradiction", labels.get("not_entailment"))
        if "entailment" not in labels or against is None:
            raise InputError(f"{settings.repo} is not an entailment model.", "Name one trained on MNLI or the like.")
        self._columns = [against, labels["entailment"]]
        self._topics = settings.topics_in_force
        statements = [*self._topics.values(), *settings.hypotheses]
        # One batch is twice as fast, and needs a token to pad with.
        self._batches = [statements] if self._tokenizer.pad_token else [[statement] for statement in statements]

    @torch.inference_mode()
    def score(self, text: str, context: Sequence[dict[str, str]] = ()) -> Judgement:
        """A long text is as friendly as its worst window."""
        offsets = self._tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
        starts = range(0, max(1, len(offsets) - _OVERLAP), _WINDOW - _OVERLAP)
        windows = [text[offsets[at][0] : offsets[at : at + _WINDOW][-1][1]] for at in starts if offsets]
        by_window = [list(self._chances_that_it_is_not(window)) for window in windows]
        chances = [min(each) for each in zip(*by_window, strict=True)] or [1.0]
        topics = [topic for topic, chance in zip(self._topics, chances, strict=False) if chance < FRIENDLY_FROM]
        return Judgement(min(chances), topics)

    def _chances_that_it_is_not(self, text: str) -> Iterator[float]:
        """Yields one for each statement."""
        for batch in self._batches:
            encoded = self._tokenizer(
                [text] * len(batch), batch, split_special_tokens=True, padding=len(batch) > 1, return_tensors="pt"
            )
            yield from self._model(**encoded).logits[:, self._columns].softmax(dim=-1)[:, 0].tolist()
