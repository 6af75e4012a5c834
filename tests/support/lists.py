"""Writing a list into a spreadsheet's cell."""

from gate.syntax.lists import _PLAIN


def join_list(items):
    """A cell that `split_list` should read back as `items`."""
    return ", ".join(
        item if _PLAIN.fullmatch(item) else '"' + item.replace('"', '""') + '"' for item in items
    )
