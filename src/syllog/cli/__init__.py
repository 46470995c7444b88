"""The `syllog` command."""

from syllog.cli.app import main

__all__ = ["main"]
