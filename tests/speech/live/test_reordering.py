import pytest

from kibitz_speech.live.reordering import LOST, Reorderer


@pytest.mark.parametrize(
    ("arrived", "played"),
    [
        ([1, 3, 2, 4], [1, 2, 3, 4]),
        ([65_534, 0, 65_535, 1], [65_534, 65_535, 0, 1]),
        ([1, 2, 2, 1, 3], [1, 2, 3]),
        ([1, 3, 4, 5, 2, 6], [1, None, 3, 4, 5, 6]),
        ([1, 4], [1, None, None, 4]),
        ([1, 3, 30_000, 30_001], [1, None, 3, 30_000, 30_001]),
        ([30_000, 5, 6], [30_000, 5, 6]),
    ],
)
def test_packets_come_out_in_order_with_their_losses_marked(arrived, played):
    order = Reorderer()
    due = [opus for sequence in arrived for opus in order.add(sequence, b"%d" % sequence)] + order.flush()
    assert [None if opus == LOST else int(opus) for opus in due] == played


def test_a_packet_in_its_place_is_not_held_back():
    order = Reorderer()
    assert [order.add(sequence, b"x") for sequence in (7, 8)] == [[b"x"], [b"x"]]
