"""Reads what a checkpoint's config declares about its quantization."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Declaration:
    settings: Mapping[str, Any]
    """This is the config's whole `quantization_config`."""

    @property
    def method(self) -> str:
        return str(self.settings.get("quant_method", "an unknown method"))

    @property
    def weights(self) -> Mapping[str, Any]:
        """Returns the first scheme for weights, as compressed-tensors writes it. Other methods have an empty one."""
        groups = self.settings.get("config_groups") or {}
        return next((group["weights"] for group in groups.values() if group.get("weights")), {})

    @property
    def activations(self) -> Mapping[str, Any]:
        """Returns the scheme for the inputs of those weights. It is empty if they are not quantized."""
        groups = (self.settings.get("config_groups") or {}).values()
        return next((group.get("input_activations") or {} for group in groups if group.get("weights")), {})

    def has_weights(self, number_type: str, bits: int) -> bool:
        return (self.weights.get("type"), self.weights.get("num_bits")) == (number_type, bits)


def read_declaration(config: Mapping[str, Any]) -> Declaration | None:
    """Returns None for a checkpoint that is not quantized."""
    settings = config.get("quantization_config")
    return Declaration(settings) if isinstance(settings, dict) and settings else None
