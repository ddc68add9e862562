"""The one exception that ends a command with a message rather than a traceback."""


class GridcheckError(Exception):
    """The command cannot run. The message names the cause, and the exit status is 2."""
