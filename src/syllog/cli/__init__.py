"""The `syllog` command."""

from syllog.cli.app import main, run

__all__ = ["main", "run"]
