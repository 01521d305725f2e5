"""Errors that a user can act on. Each message is one line that names the cause."""


class ScoreDenoiseError(Exception):
    """The base of every error that this package raises on purpose."""


class InputError(ScoreDenoiseError, ValueError):
    """A file, array or option that cannot be used."""


class MissingExtraError(ScoreDenoiseError, ImportError):
    """An optional dependency that is not installed."""
