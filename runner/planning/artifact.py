"""Which artifact a model and a quantization mean."""

from dataclasses import dataclass, replace
from functools import cached_property

from runner.artifacts.manifest import Origin, Recipe
from runner.artifacts.store import Artifact
from runner.checkpoint.checkpoint import Checkpoint, has_an_adapter_beside_whole_weights
from runner.checkpoint.facts import count_parameters, group_size, quantized_as
from runner.config.config import Config
from runner.config.quantization import Calibrated, Quantization
from runner.formats.tensor import Tensor
from runner.formats.weight_format import WeightFormat
from runner.planning.hub_copies import trusted_copy
from runner.planning.keys import artifact_key, readable
from runner.planning.recipe import choose_recipe
from runner.sizing.weights import is_a_quantized_config_alone, size_from_its_declaration
from runner.storage.location import Location
from runner.uploader.output import Output
from runner.uploader.spec import Calibration, UploadSpec


@dataclass(frozen=True)
class ArtifactPlan:
    name: str
    key: str
    origin: Origin
    """This is the model that the user named. The spec's source differs if a trusted copy stands in for it."""
    checkpoint: Checkpoint
    spec: UploadSpec
    notes: tuple[str, ...]
    calibration: Calibration | None = None
    named_after: Origin | None = None
    """For what is read from a folder, this is the path and the digest that the name and the key come from."""

    @property
    def content_key(self) -> str:
        return artifact_key(self.checkpoint.digest, self.spec.recipe)

    @property
    def naming_repo(self) -> str:
        return (self.named_after or self.spec.source).repo

    @property
    def identifying_repo(self) -> str | None:
        """Returns what stands for a folder's path in a fingerprint. A folder that is known by its content has none."""
        name = self.named_after
        if name is None or not name.repo.startswith("/"):
            return None
        return "" if name.digest == self.checkpoint.digest else name.repo

    def with_the_name_of(self, origin: Origin, store: Location) -> "ArtifactPlan":
        key = artifact_key(str(origin.digest), self.spec.recipe)
        name = _name(origin.repo, self.spec.recipe, key)
        spec = self.spec.model_copy(update={"destination": store.child(name)})
        return replace(self, name=name, key=key, spec=spec, named_after=origin)

    @property
    def format(self) -> str | None:
        """Names the format that the engine has to load. It is None if that is unknown or unquantized."""
        return quantized_as(self.checkpoint.config) or self.spec.recipe.format

    @property
    def group_size(self) -> int | None:
        return self.spec.recipe.group_size or group_size(self.checkpoint.config)

    @cached_property
    def parameters(self) -> int | None:
        return count_parameters(self.checkpoint.config, self.checkpoint.tensors) or None

    @cached_property
    def size(self) -> int | None:
        """The size is exact, but for headers, if the model is streamed. It is an estimate if a library writes it."""
        checkpoint, recipe = self.checkpoint, self.spec.recipe
        if not any(checkpoint.tensors):
            return None
        if is_a_quantized_config_alone(checkpoint):
            return size_from_its_declaration(checkpoint)
        if recipe.adapter_alone:
            return Output.adapter_alone(checkpoint).size
        if output := Output.streamed(checkpoint, recipe):
            return output.size
        return sum(_estimated_bytes(tensor, recipe.weight_format) for tensor in checkpoint.tensors)

    @cached_property
    def largest_tensor_bytes(self) -> int:
        """Goes by the source, since quantizing makes no tensor larger."""
        return max((tensor.nbytes for tensor in self.checkpoint.tensors), default=0)

    def find(self, root: Location) -> Artifact:
        """Returns where the checkpoint is or will be: below the root, if the recipe is not repeatable."""
        artifact = Artifact(root)
        if self.spec.recipe.repeatable:
            return artifact
        return artifact.first_finished_attempt() or artifact


def plan_artifact(
    checkpoint: Checkpoint, quantization: Quantization, submission: Config, calibrated_as_formerly: bool = False
) -> ArtifactPlan:
    source, base = checkpoint.source, checkpoint.weights
    origin = Origin(repo=source.repo, commit=source.commit, digest=checkpoint.digest)
    recipe, notes = choose_recipe(checkpoint, quantization)
    calibration = None
    if isinstance(quantization, Calibrated) and recipe.mode != "none":
        from runner.planning.calibration import calibration_for

        calibration = calibration_for(quantization, submission.formatter, checkpoint, calibrated_as_formerly)
        recipe = recipe.model_copy(update={"calibration": calibration.digest})
    if checkpoint.shards and (copy := trusted_copy(origin, recipe, submission.hub)):
        planned = plan_artifact(copy, quantization, submission)
        return replace(planned, origin=origin, notes=(f"taking {copy.source.repo} on trust",))
    key = artifact_key(checkpoint.digest, recipe)
    name = _name(source.repo, recipe, key)
    is_not_its_own_base = base is source or base.repo != source.repo
    spec = UploadSpec(
        source=origin,
        base=None if base is source else Origin(repo=base.repo, commit=base.commit),
        recipe=recipe,
        destination=submission.storage.location.child(name),
        trust_remote_code=submission.model.trust_remote_code and source.repo == submission.model.repo,
        ignore_adapter=(is_not_its_own_base and has_an_adapter_beside_whole_weights(base)) or None,
    )
    named_after = origin if checkpoint.digest != checkpoint.former_digest else None
    return ArtifactPlan(name, key, origin, checkpoint, spec, (*checkpoint.notes, *notes), calibration, named_after)


def as_an_adapter_alone(copied: ArtifactPlan, store: Location) -> ArtifactPlan:
    """`copied` is the plan of the same adapter, merged and not quantized."""
    recipe = Recipe(mode="none", adapter_alone=True)
    key = artifact_key(copied.checkpoint.digest, recipe)
    name = _name(copied.origin.repo, recipe, key)
    spec = copied.spec.model_copy(update={"recipe": recipe, "destination": store.child(name)})
    return replace(copied, name=name, key=key, spec=spec)


def _name(repo: str, recipe: Recipe, key: str) -> str:
    return readable(repo, "adapter" if recipe.adapter_alone else recipe.mode, key[:16], limit=80)


def _estimated_bytes(tensor: Tensor, weight_format: WeightFormat | None) -> int:
    """Assumes that a library quantizes every matrix but the embeddings and the head."""
    stays_unquantized = len(tensor.shape) < 2 or "emb" in tensor.name or "head" in tensor.name
    if weight_format is None or stays_unquantized:
        return tensor.nbytes
    return int(tensor.count * weight_format.bytes_per_weight)
