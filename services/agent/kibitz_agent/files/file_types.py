"""Detects a file's type from its bytes, and calls the parser for that type.

Parsers are imported on use, so that a child process loads only one and the agent loads none.
"""

import re
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import PurePosixPath
from typing import NoReturn

from kibitz_agent.files.content import ScaledPicture, Text, Unreadable, parsing

_PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d")
_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_LOCKED_OFFICE = "EncryptedPackage".encode("utf-16-le")
_OLD_WORKBOOK = re.compile(b"W\0o\0r\0k\0b\0o\0o\0k\0\0\0|B\0o\0o\0k\0\0\0")
_OLD_DOCUMENT = re.compile(b"W\0o\0r\0d\0D\0o\0c\0|P\0o\0w\0e\0r\0P\0o\0i\0n\0t\0 \0D\0")
_CONTROL = re.compile(rb"[\x00-\x06]")
_HEIF = re.compile(rb"....ftyp(?:hei[cxms]|hev[cx])", re.DOTALL)

_OFFICE_PARTS = {"word/document": "docx", "xl/workbook": "workbook", "ppt/presentation": "pptx"}
_MEDIA_TYPES = {b"opendocument.spreadsheet": "workbook", b"opendocument.": "odf", b"epub+zip": "epub"}
_PACKAGES = {"docx": "Word document", "pptx": "presentation", "odf": "document", "epub": "e-book"}
_PICTURES = {"png", "apng", "jpg", "gif", "webp", "bmp", "tif", "avif", "heic"}
_ARCHIVES = {"zip", "tar", "rar", "gz", "bz2", "7z", "xz", "zst"}
_SUPPORTED_SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".heic", ".pdf", ".docx", ".xlsx", ".pptx"}


def read_file(
    name: str, data: bytes, *, max_pixels: int, max_chars: int, max_pictures: int = 0
) -> ScaledPicture | Text:
    """Reads a file, or raises Unreadable. A document comes with up to `max_pictures` of its pictures.

    A hostile file can keep this busy for minutes, so a service calls it through FileReader.
    """
    kind = kind_of(name, data)
    if kind in _PICTURES:
        from kibitz_agent.files.pictures import read_picture

        return read_picture(data, max_pixels)
    if kind == "pdf":
        from kibitz_agent.files.pdf import read_pdf

        return read_pdf(data, max_chars, max_pictures=max_pictures)
    if kind in ("text", "ipynb"):
        return _read_text(kind, name, data, max_pixels, max_chars, max_pictures)
    if kind not in (*_PACKAGES, "workbook", "rtf"):
        raise Unreadable(_refusal(kind, data))
    with parsing(_PACKAGES.get(kind) or ("RTF document" if kind == "rtf" else kind)):
        text = _read_document(kind, data, max_chars)
        if data.startswith(_ZIP) and max_pictures:
            text = _with_what_it_holds(text, data, max_pixels, max_pictures)
    if not (text.text or text.pictures):
        raise Unreadable("the document has no text")
    return text


def kind_of(name: str, data: bytes) -> str:
    """Mostly a file extension. The name counts only where the bytes cannot tell."""
    if _PDF.match(data):
        return "pdf"
    if data.startswith(_ZIP):
        return _kind_of_zip(data)
    if data.startswith(_OLD_OFFICE):
        is_workbook = _OLD_WORKBOOK.search(data) and not _OLD_DOCUMENT.search(data)
        return "workbook" if is_workbook else "old office"
    if data.startswith(b"{\\rtf"):
        return "rtf"
    if _HEIF.match(data):
        return "heic"
    # Some signatures are two letters, so a list of cars that starts with "BMW" would pass for a bitmap.
    if _CONTROL.search(data, 0, 1024):
        import filetype  # type: ignore[import-untyped]

        if kind := filetype.guess(data):
            return str(kind.extension)
    return "ipynb" if name.lower().endswith(".ipynb") else "text"


def _kind_of_zip(data: bytes) -> str:
    from zipfile import BadZipFile, ZipFile

    if data[30:38] == b"mimetype":  # the first member of these formats
        return next((kind for mark, kind in _MEDIA_TYPES.items() if mark in data[38:120]), "zip")
    with suppress(BadZipFile, ValueError, NotImplementedError), ZipFile(BytesIO(data)) as archive:
        names = archive.namelist()
        parts = _OFFICE_PARTS | {"META-INF/container.xml": "epub"}
        return next(
            (kind for part, kind in parts.items() if any(name.startswith(part) for name in names)), "zip"
        )
    return next(
        (kind for part, kind in _OFFICE_PARTS.items() if part.encode() in data), "zip"
    )  # it is damaged


def _read_text(kind: str, name: str, data: bytes, max_pixels: int, max_chars: int, max_pictures: int) -> Text:
    from kibitz_agent.files.plain import read_plain

    if kind == "ipynb":
        from kibitz_agent.files.notebook import read_notebook

        # A notebook that is broken, say by a merge, is read as the text that it is.
        with suppress(Unreadable), parsing("notebook"):
            source = data.decode("utf-8-sig")
            return read_notebook(
                source, max_chars=max_chars, max_pictures=max_pictures, max_pixels=max_pixels
            )
    return read_plain(data, max_chars) or _refuse_unknown(name)


def _read_document(kind: str, data: bytes, max_chars: int) -> Text:
    if kind == "rtf":
        from kibitz_agent.files.rtf import read_rtf

        return read_rtf(data, max_chars)
    if kind == "workbook":
        from kibitz_agent.files.workbooks import read_workbook

        return read_workbook(data, max_chars)
    from kibitz_agent.files.packages import Package

    if kind == "docx":
        from kibitz_agent.files.word import read_word as read
    elif kind == "pptx":
        from kibitz_agent.files.slides import read_slides as read
    elif kind == "odf":
        from kibitz_agent.files.open_document import read_open_document as read
    else:
        from kibitz_agent.files.epub import read_epub as read
    return read(Package(data), max_chars)


def _with_what_it_holds(text: Text, data: bytes, max_pixels: int, max_pictures: int) -> Text:
    from kibitz_agent.files.packages import Package
    from kibitz_agent.files.pictures import with_pictures

    package = Package(data)
    if package.names(r"(?i).*(/oleObject[^/]*\.bin|\.(mp[34]|m4a|wav|wmv|mov|avi))"):
        text = replace(text, missed=(*text.missed, "the recordings or other files in it"))
    return with_pictures(text, package.pictures(), max_pictures=max_pictures, max_pixels=max_pixels)


def _refusal(kind: str, data: bytes) -> str:
    import filetype

    if kind == "old office":
        if _LOCKED_OFFICE in data:
            return "it is a password-protected Office document"
        return "it is in an old Office format; save it as DOCX, PPTX or PDF"
    if kind in _ARCHIVES:
        return "it is an archive, which I cannot open"
    media_type = filetype.guess_mime(data) or ""
    if media_type.startswith("video/"):
        return "it is a video, which I cannot read"
    if media_type.startswith("audio/"):
        return "it is audio, which I cannot read"
    if media_type.startswith("image/"):
        return f"it is a picture in {kind.upper()} format; save it as PNG or JPEG"
    return f"it is in {kind.upper()} format, which I cannot read"


def _refuse_unknown(name: str) -> NoReturn:
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in _SUPPORTED_SUFFIXES:
        raise Unreadable(f"it is damaged, or not really a {suffix} file")
    raise Unreadable("it is not a picture, a document or text in an encoding that I know")
