import pytest

from kibitz_cli.chat.files import save


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("table.png", "table.png"),
        ("表.png", "表.png"),
        ("../../escape.txt", "escape.txt"),
        ("/absolute/path.txt", "absolute_path.txt"),
        (".env", "env"),
        ("..", "file"),
        ("-rf", "rf"),
        ("a\x1b[2J\0.md", "a_2J_.md"),
        ("表" * 300 + ".md", "表" * 50 + ".md"),
    ],
)
def test_a_file_lands_in_the_folder_whatever_its_name(tmp_path, name, saved):
    assert save(tmp_path / "out", name, b"data") == tmp_path / "out" / saved
    assert (tmp_path / "out" / saved).read_bytes() == b"data"


def test_nothing_is_overwritten_and_no_link_is_followed(tmp_path):
    (tmp_path / "a.md").write_text("mine")
    (tmp_path / "a-2.md").symlink_to(tmp_path / "elsewhere")
    assert save(tmp_path, "a.md", b"new").name == "a-3.md"
    assert (tmp_path / "a.md").read_text() == "mine"
    assert not (tmp_path / "elsewhere").exists()
