"""The error that blames the caller."""


class InvalidInput(ValueError):
    """Something that the caller got wrong. The message names the field or file, and the cause."""
