"""Which artifact, and which recipe, a model and a quantization mean."""

from dataclasses import dataclass, replace
from functools import cached_property

from runner import units
from runner.artifacts.manifest import Origin, Recipe
from runner.artifacts.store import Artifact
from runner.checkpoint.checkpoint import Checkpoint, has_an_adapter_beside_whole_weights
from runner.checkpoint.facts import architecture, count_parameters, group_size, quantized_as
from runner.checkpoint.families import family_of
from runner.config.config import Config
from runner.config.served import Calibrated, PlainQuantization, Quantization, RecipeQuantization
from runner.errors import InputError
from runner.formats.catalog import format_named
from runner.formats.tensor import Tensor
from runner.formats.weight_format import WeightFormat
from runner.planning.hub_copies import trusted_copy
from runner.planning.keys import artifact_key, readable
from runner.sizing.weights import is_a_quantized_config_alone, size_from_its_declaration
from runner.storage.location import Location
from runner.uploader.families import find_layers, require_a_usable_format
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


def choose_recipe(checkpoint: Checkpoint, quantization: Quantization) -> tuple[Recipe, list[str]]:
    """Returns the recipe, and the notes that the user should see."""
    repo, already = checkpoint.source.repo, quantized_as(checkpoint.config)
    recipe = Recipe(mode=quantization.mode, iterations=getattr(quantization, "iterations", None))
    if already and not _accepts(recipe, already):
        raise InputError(
            f"{repo} is already quantized ({already}), and cannot become {quantization.mode}.",
            "Use quantization=none to serve it as it is, or name the model that it was made from.",
        )
    if already:
        return Recipe(mode="none"), [f"{repo} is already quantized ({already}): it is stored as it is"]
    _check_the_experts(checkpoint, recipe)
    notes = []
    if recipe.repeatable and (memory := library_memory(checkpoint, recipe)):
        what = "this adapter" if checkpoint.merged_by_peft else architecture(checkpoint.config)
        notes.append(f"{what} is not streamed: its library needs about {units.size(memory)} of memory")
    if isinstance(quantization, PlainQuantization | RecipeQuantization) or recipe.weight_format is None:
        return recipe, notes
    sizes = recipe.weight_format.group_sizes
    size = _group_size(checkpoint, sizes, quantization.group_size)
    if quantization.group_size is None and size != sizes[0]:
        notes.append(f"using groups of {size}, since {sizes[0]} does not divide every layer's width")
    return recipe.model_copy(update={"group_size": size}), notes


def library_memory(checkpoint: Checkpoint, recipe: Recipe) -> int:
    """Returns 0 for a model that is streamed. A library holds the whole model, and auto-round holds it in float32."""
    is_streamed = recipe.mode == "none" or (recipe.repeatable and find_layers(checkpoint))
    if not checkpoint.shards or (is_streamed and not checkpoint.merged_by_peft):
        return 0
    return 2 * 10**9 + 3 * sum(tensor.nbytes for tensor in checkpoint.tensors)


def _check_the_experts(checkpoint: Checkpoint, recipe: Recipe) -> None:
    repo = checkpoint.source.repo
    require_a_usable_format(checkpoint, recipe.format)
    family = family_of(checkpoint.config)
    if (
        recipe.weight_format
        and not family
        and any(tensor.name.endswith(".experts.down_proj_bias") for tensor in checkpoint.tensors)
    ):
        raise InputError(
            f"The experts of {repo} have biases, and no engine loads what {recipe.mode} makes of those.",
            "Use quantization=none, or name a release that its publisher has quantized.",
        )
    can_be_transposed = checkpoint.config["model_type"] == "qwen3_vl_moe" or (
        family and family.expert_layouts[0] == "transposed"
    )
    layers = find_layers(checkpoint) if recipe.mode == "none" and not can_be_transposed else None
    for name, linears in layers.linears.items() if layers else ():
        if linears[0].turns_into:
            raise InputError(
                f"{repo} stores {name} transposed, which no engine loads.",
                "Use quantization=fp8, which turns it round, or save the model again with `save_pretrained`.",
            )


def _accepts(recipe: Recipe, quantized_format: str) -> bool:
    """Says whether weights that are already in this format will do for the recipe."""
    if recipe.mode in ("none", quantized_format):
        return True
    weight_format = format_named(quantized_format)
    return weight_format is not None and recipe.mode in (*weight_format.modes, *weight_format.stands_in_for)


def _group_size(checkpoint: Checkpoint, sizes: tuple[int, ...], chosen: int | None) -> int:
    layers = find_layers(checkpoint)
    weights = layers.weights if layers else checkpoint.tensors
    widths = {weight.shape[1] for weight in weights if len(weight.shape) == 2}
    dividing = [size for size in sizes if all(width % size == 0 for width in widths)]
    if chosen in dividing or (chosen is None and dividing):
        return chosen or dividing[0]
    size = chosen or sizes[-1]
    if not layers:  # the library leaves alone each layer that the size does not divide
        return size
    narrowest = min(width for width in widths if width % size)
    raise InputError(
        f"Groups of {size} do not divide this model's width of {narrowest}.",
        f"Set quantization.group_size={dividing[0]}." if dividing else "Use quantization=fp8.",
    )
