"""Reads text, code, CSV and JSON, whatever their encoding and line endings."""

import codecs

from kibitz_agent.files.content import Text, Unreadable

# The encodings that editors and spreadsheets use. With more candidates, short files are often misdetected.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"),
    *("gb18030", "cp932", "euc-jp", "cp949"),
)
# The worst case: a Windows line ending in UTF-32.
_MAX_BYTES_PER_CHAR = 8


def read_plain(data: bytes, max_chars: int) -> Text | None:
    """None if the bytes are not text."""
    enough = _MAX_BYTES_PER_CHAR * (max_chars + 1)
    text = _as_utf8(data, enough) or _in_guessed_encoding(data, enough)
    if text.count("\0") + text.count("\N{REPLACEMENT CHARACTER}") > len(text) / 5:
        return None
    text = text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise Unreadable("it is empty")
    return Text(text[:max_chars], cut=len(text) > max_chars)


def _as_utf8(data: bytes, max_bytes: int) -> str | None:
    """Most files are UTF-8, and loading chardet's models costs more than all else in reading a small one."""
    start = data[:max_bytes]
    if b"\0" in start:  # UTF-16 without a byte order mark can be valid UTF-8 too
        return None
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(start, final=len(data) <= max_bytes)
    except UnicodeDecodeError:
        return None
    return text.removeprefix("\N{BYTE ORDER MARK}")


def _in_guessed_encoding(data: bytes, max_bytes: int) -> str:
    from chardet import detect

    guess = detect(data, include_encodings=_ENCODINGS, prefer_superset=True, max_bytes=max_bytes)
    # chardet names no encoding for a log full of colour codes, or for text that starts like a bitmap.
    return data[:max_bytes].decode(guess["encoding"] or "utf-8", "replace")
