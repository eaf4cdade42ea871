"""The config as `setup` and the page edit it."""

import pytest

from listenstick.config import load_config
from listenstick.errors import InputError
from listenstick.system.draft import Draft

TWO = """\
[[bearing]]
rpm = 1480  # on the plate

[[array]]

[[bearing]]
name = "fan"
rpm = 990
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "config.toml").write_text(TWO)
    return tmp_path / "config.toml"


def test_a_bearing_is_renamed_and_removed(path):
    draft = Draft(path)
    draft.set_in("bearing", "bearing", name="motor")
    draft.remove("bearing", "fan")
    draft.save()
    assert [(each.name, each.rpm) for each in load_config(path).bearings] == [("motor", 1480)]
    assert "# on the plate" in path.read_text()
    with pytest.raises(InputError, match="no bearing named 'fan'"):
        draft.remove("bearing", "fan")
    draft.remove("bearing", "motor")
    draft.set_in("bearing", "pump", rpm=2950)
    assert [each.name for each in draft.config.bearings] == ["pump"]
