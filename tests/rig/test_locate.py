import pytest

from rig import bearing


def test_it_listens_live_and_points_at_the_fault(rig):
    rig.plug(sound=bearing("outer", azimuth_deg=60), pace=4)
    done = rig.run("locate", "--rpm", "1800", "--bearing", "6205", "--seconds", "6", "--json")
    assert done.returncode == 0
    fault = done.records[0]
    assert (fault["file"], fault["fault"]) == (None, "outer")
    assert fault["azimuth_deg"] == pytest.approx(60, abs=5)
