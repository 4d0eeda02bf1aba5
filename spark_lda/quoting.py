"""Quote a caller's value in a message, which stays short however large the value is."""

import reprlib

_LONGEST = 200  # characters: enough for any ordinary path, term or relation

_SHORT = reprlib.Repr()
_SHORT.maxstring, _SHORT.maxother, _SHORT.maxlevel = _LONGEST, 60, 2


def cut(value: object) -> str:
    """A value as ``str`` shows it, without the middle of a long one."""
    text, half = str(value), _LONGEST // 2
    return text if len(text) <= _LONGEST else f"{text[:half]}...{text[-half:]}"


def quoted(value: object) -> str:
    """A value as ``repr`` shows it, with parts of a long one left out."""
    try:
        return cut(_SHORT.repr(value))
    except ValueError:  # Python refuses to print an integer of thousands of digits.
        return f"a huge {type(value).__name__}"
