from listenstick.hardware.ring import DARK, LEDS, RED
from listenstick.hardware.terminal import draw_ring, draw_strip


def only(led):
    return (*DARK[:led], RED, *DARK[led + 1 :])


def place(led):
    rows = draw_ring(only(led)).plain.split("\n")
    return next((n, row.index("●")) for n, row in enumerate(rows) if "●" in row)


def test_each_led_has_its_own_place_at_its_azimuth():
    assert len({place(led) for led in range(LEDS)}) == LEDS
    assert [place(led) for led in (0, 3, 6, 9)] == [(4, 16), (0, 8), (4, 0), (8, 8)]


def test_a_lit_led_has_its_colour():
    assert "rgb(255,0,0)" in [span.style for span in draw_ring(only(2)).spans]


def test_plain_forms():
    assert draw_strip(only(1)) == ".O.........."
    assert draw_ring(only(1), ascii_only=True).plain.isascii()
