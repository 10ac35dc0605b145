"""Modelyard turns a YAML description of a chat model into a tested deployment."""

__version__ = "0.3.0"
