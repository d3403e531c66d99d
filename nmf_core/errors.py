"""The one exception that bad input raises."""


class InputError(ValueError):
    """Data or settings that cannot be used. The message names the cause and the remedy."""
