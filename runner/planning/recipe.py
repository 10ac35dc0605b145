"""Which recipe a quantization means for one checkpoint."""

from runner import units
from runner.artifacts.manifest import Recipe
from runner.checkpoint.checkpoint import Checkpoint
from runner.checkpoint.facts import architecture, quantized_as
from runner.checkpoint.families import family_of
from runner.config.quantization import PlainQuantization, Quantization, RecipeQuantization
from runner.errors import InputError
from runner.formats.catalog import format_named
from runner.uploader.families import find_layers, require_a_usable_format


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
