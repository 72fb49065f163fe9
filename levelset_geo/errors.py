"""The exceptions that the package raises. Each message says what is wrong and what to do."""


class LevelsetError(Exception):
    """Base of every error that a user can put right."""


class InputError(LevelsetError, ValueError):
    """A file, column or setting cannot be used."""


class FitError(InputError):
    """These fixes give no home range. In a study the group is skipped and the rest go on."""


class OutputError(LevelsetError, OSError):
    """A result cannot be written."""


class Cancelled(LevelsetError):
    """Raised by a progress callback to stop the work."""
