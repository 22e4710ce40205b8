"""Text files read the same however they were saved, and other kinds are refused by name."""

import gzip
import random

import pytest

from kibitz_agent.files import Text, Unreadable
from tests.agent.files.samples import read

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "legacy"),
    [
        ("Le café coûte 3 € – c’est déjà très cher pour un élève.\n", "cp1252"),
        ("name,city\nJosé,São Paulo\nMüller,Köln\n", "cp1252"),
        ("He said “hello” – it’s £5.\n", "cp1252"),
        ("Привет, как дела?\nЭто простой текст на русском языке.\n", "cp1251"),
        ("名前,都市\n田中,東京\nこれは日本語のテキストです。\n", "shift_jis"),
        ("Dzień dobry, proszę się nie spóźnić na jutrzejszą lekcję.\n", "cp1250"),
        ("你好，这是一个简单的中文文本文件，用来测试。\n", "gbk"),
        ("שלום לכולם, הפגישה הבאה של המועדון תתקיים ביום שלישי.\n", "cp1255"),
        ("مرحبا بالجميع، سيعقد الاجتماع القادم مساء الثلاثاء.\n", "cp1256"),
        ("안녕하세요, 이것은 한국어 텍스트 파일입니다.\n", "cp949"),
    ],
)
def test_every_encoding_and_line_end_gives_the_same_text(text, legacy, line_end):
    for encoding in [legacy, *UNICODE]:
        assert read(text.replace("\n", line_end).encode(encoding)) == Text(text, cut=False), encoding


@pytest.mark.parametrize(
    "text",
    [
        "BMW,1916\nAudi,1909\n",
        "GIF89a is a format",
        "ID3 tags",
        "A PDF starts with %PDF-1.7",
        "\x1b[31mERROR\x1b[0m it broke\n" * 5,
        "😀😀🎉🎉✨✨" * 9,
        "<meta charset=windows-1252>café",
        "José,Vaë Förô-Taçnüfä,3.50",
        '{"name": "Rifo 👨‍🎨 ✅"}',
        "def f():\n\treturn 1\n\n",
    ],
)
def test_text_that_resembles_something_else_is_still_text(text):
    assert read(text.encode(), "photo.png") == Text(text, cut=False)


@pytest.mark.parametrize("name", ["Björn Åberg", "Zoë Brontë", "Søren Møller", "Siân Ó Briain"])
@pytest.mark.parametrize("others", [1, 5, 30])
def test_one_accented_name_in_a_list_that_excel_saved_on_windows(name, others):
    text = f"name,town,paid\n{name},Hull,12.50\n" + "Ann Lee,Derby,40.00\n" * others
    assert read(text.replace("\n", "\r\n").encode("cp1252")).text == text


@pytest.mark.parametrize("encoding", ["cp874", "utf-8", "utf-16"])
def test_thai_is_read(encoding):
    text = "สวัสดีทุกคน การประชุมครั้งต่อไปจะมีขึ้นในวันอังคาร\n"
    assert read(text.encode(encoding)).text == text


def test_a_stray_nul_is_dropped():
    text = "name,city,price\nJosé,São Paulo,3.50\nZoë,Besançon,7.25\n" * 3
    assert read(text.replace("Paulo", "Paulo\0", 1).encode()).text == text


@pytest.mark.parametrize("encoding", UNICODE)
def test_a_long_file_is_cut_between_characters(encoding):
    line = "Price of 語: 3 €"
    data = (f"{line}\r\n" * 500).encode(encoding)
    assert read(data, max_chars=101) == Text((f"{line}\n" * 500)[:101], cut=True)


def test_text_is_cut_only_past_the_limit():
    assert read("ééééé".encode(), max_chars=5) == Text("ééééé", cut=False)
    assert read("éééééé".encode(), max_chars=5) == Text("ééééé", cut=True)


NOISE = random.Random(1).randbytes(2000)
OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", b"", "it is empty"),
        ("a.txt", b"\xef\xbb\xbf \r\n", "it is empty"),
        ("a.txt", b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom" + NOISE, "it is a video"),
        ("a.txt", b"OggS\0\x02" + NOISE, "it is audio"),
        ("a.jpg", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + NOISE, "it is a damaged picture"),
        ("a.txt", gzip.compress(NOISE, mtime=0), "it is an archive"),
        ("a.txt", b"\x7fELF\x02\x01" + NOISE, "ELF format"),
        ("a.docx", OFFICE, "old Office format"),
        ("a.docx", OFFICE + "EncryptedPackage".encode("utf-16-le"), "password-protected"),
        ("a.PNG", NOISE, "not really a .png file"),
        ("a.bin", NOISE, "it is not a picture"),
        ("a.bin", bytes(500) + b"a", "it is not a picture"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(name, data, cause):
    with pytest.raises(Unreadable, match=cause):
        read(data, name)


def test_a_last_letter_that_could_begin_a_utf8_character_is_not_dropped():
    assert read("Voici le meilleur café".encode("cp1252")).text == "Voici le meilleur café"
