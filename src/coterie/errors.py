"""The one exception that users need to catch."""


class InputError(ValueError):
    """A fault in the user's data or options. The message names the place and the cause."""
