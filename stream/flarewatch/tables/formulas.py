"""Keeps a spreadsheet from running a user's text as a formula."""

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def escape_formula(cell: object) -> object:
    """A spreadsheet would run such text; after an apostrophe it only shows it."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_STARTS_A_FORMULA) else cell
