"""A rich console that shows text as it is. Importing this loads rich, so do it late."""

from typing import Any

from rich.console import Console
from rich.text import Text

from rotorwave.core.text import printable


class PlainConsole(Console):
    """No markup, emoji codes or escape sequences are obeyed, also in a table's cells."""

    def __init__(self, **options: Any) -> None:
        super().__init__(markup=False, highlight=False, emoji=False, **options)

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)
