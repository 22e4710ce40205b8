"""Reads text, code, CSV and JSON, whatever their encoding and line endings."""

from chardet import detect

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
    guess = detect(data, include_encodings=_ENCODINGS, prefer_superset=True, max_bytes=enough)
    # chardet names no encoding for a log full of colour codes, or for text that starts like a bitmap.
    text = data[:enough].decode(guess["encoding"] or "utf-8", "replace")
    if text.count("\0") + text.count("\N{REPLACEMENT CHARACTER}") > len(text) / 5:
        return None
    text = text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise Unreadable("it is empty")
    return Text(text[:max_chars], cut=len(text) > max_chars)
