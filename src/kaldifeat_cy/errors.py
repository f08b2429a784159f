"""The two exceptions of our own. Other bad values raise ValueError, and files that cannot be opened OSError."""


class OptionError(ValueError, TypeError):
    """An option is unknown, has the wrong type or is out of range."""


class FormatError(ValueError):
    """A file or stream is malformed or truncated."""


def explain(error: BaseException) -> str:
    """An error's message, without Python's "[Errno 2]"."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error)
