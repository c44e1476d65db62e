"""Commands for research: models and their accuracy."""

import typer


def add_commands(app: typer.Typer) -> None:
    """Add this module's commands."""
