"""The errors that the product explains itself."""


class UsageError(ValueError):
    """Bad input or settings. The message names the cause and the fix; the command exits with 2."""


class RunError(RuntimeError):
    """A run failed for a known reason that is not in its input; the command exits with 1."""
