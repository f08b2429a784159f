"""The two exceptions of our own. Other bad values raise ValueError, and files that cannot be opened OSError."""


class OptionError(ValueError, TypeError):
    """An option is unknown, has the wrong type or is out of range."""


class FormatError(ValueError):
    """A file or stream is malformed or truncated."""


def about_recording(error: ValueError, index: int, count: int) -> ValueError:
    """`error`, saying which of `count` recordings it is about if there are several."""
    return type(error)(f"recording {index}: {error}") if count > 1 else error


def explain(error: BaseException) -> str:
    """An error's message, without Python's "[Errno 2]"."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error)
