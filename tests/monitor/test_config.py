import re
import sys
from pathlib import Path

import pytest

from listenstick.config import load_config
from listenstick.errors import InputError

MANUAL = Path(__file__).parents[2] / "docs" / "configuration.md"
EXAMPLE = re.search(r"```toml\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "site.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "site.toml")

    return load


def test_the_manuals_example(load):
    config = load(EXAMPLE)
    bearings = [bearing.resolve() for bearing in config.bearings]
    assert [(b.name, b.rpm) for b in bearings] == [("motor drive end", 1480), ("fan side", 925)]
    assert [b.orders.bpfo for b in bearings] == pytest.approx([3.585, 3.053], abs=1e-3)
    assert config.alarm.latch


def test_as_notepad_saves_it(load):
    assert load(EXAMPLE.replace("\n", "\r\n"), "utf-8-sig") == load(EXAMPLE)
    with pytest.raises(InputError, match="saved as UTF-8"):
        load(EXAMPLE, "utf-16")


def test_paths_count_from_the_file(load, tmp_path):
    assert load('model = "models/m.onnx"').model == tmp_path / "models" / "m.onnx"


def test_a_designation_needs_no_quotes(load):
    assert load("[[bearing]]\ndesignation = 6205").bearings[0].resolve().orders.bpfo > 3.58


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[[bearing]]\n[[bearing]]\nrmp = 1", "'rmp' in [[bearing]] number 2; did you mean 'rpm'"),
        ("[[bearing]]\nRPM = 1", "did you mean 'rpm'"),
        ("[[bearings]]\nrpm = 1", "'bearings' at the top; did you mean 'bearing'"),
        ("[alarm]\nx = 1", "the keys are warning_after_s"),
        ("[bearing]\nrpm = 1", "double brackets"),
        ('[[bearing]]\nrpm = "1500"', "[[bearing]] number 1, key rpm: Expected `float"),
        ("[[bearing]]\nrpm = nan", "turns per minute"),
        ("[[bearing]]\nrpm = 1480,5", "line 2"),
        ('[[bearing]]\nname = "de"\ngeometry = [9, 25, 52]', "'de': d = 25 and D = 52 look like"),
        ("[[bearing]]\norders = [3.5, 5.5]", "has 2 numbers"),
        ("[[bearing]]\ndesignation = 6205\ngeometry = [9, 8, 39]", "only one"),
        ("[[bearing]]\n[[bearing]]", "own name"),
        ("[[array]]\n[[array]]", "own name"),
        ('[[array]]\ntype = "x"', "key type"),
        ("[alarm]\nclear_after_s = 0", "clear_after_s"),
        ("[alarm]\nwarning_after_s = 60", "damage_after_s is below"),
        ("[gpio]\nrelais = 17", "'relais' in gpio; did you mean 'relay'"),
        ('[mqtt]\nhots = "x"', "did you mean 'host'"),
        ("[gpio]\nrelay = 17\nrunning = 17", "relay and running both use pin 17"),
        ('[gpio]\nrelay = "GPIO17"', "gpio, key relay: Expected `int`"),
        ("[gpio]\nrelay = 40", "GPIO (BCM) number"),
        ("[gpio]\nmonitor_ok = 4", "high while the Pi boots"),
        ('[gpio]\nrelay = 17\nactive_low = ["rely"]', "choose among relay"),
        ('[[array]]\nport = "USB1"', 'such as "1-1.2"'),
        ('[[array]]\ndevice = "hw:1"\nport = "1-1"', "keep one"),
        ('[[array]]\nport = "1-1"\n[[array]]\nname = "b"\nport = "1-1"', "both use '1-1'"),
        ("[[bearing]]\nrpm = 600-1800", "rpm = [600, 1800]"),
        ('[[bearing]]\nrpm = "600-1800"', "rpm = [600, 1800]"),
        ('[[bearing]]\ndirection = { array = "left" }', "key direction: Expected"),
        ("[[array]]\nrate_hz = inf", "key rate_hz"),
        ('state_dir = ""', "state_dir: Expected a path"),
        ('model = "a\\u0000"', "model: Expected a path"),
        ("model = 3", "model: Expected a path"),
        ("format = 2\nnew_key = 1", "upgrade listenstick"),
        pytest.param("#" * 1_000_001, "too large", id="huge"),
    ],
)
def test_a_mistake_is_named_in_one_line(load, text, says):
    with pytest.raises(InputError, match=re.escape(says)) as caught:
        load(text)
    assert "site.toml: " in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows makes up a home for any name")
def test_the_home_of_another_computers_user(load):
    with pytest.raises(InputError, match="model: ~ names no user's home"):
        load('model = "~no-such-user/m.onnx"')


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        load_config(tmp_path / "none.toml")
