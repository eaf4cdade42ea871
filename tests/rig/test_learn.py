"""Learning live from the array."""

import json

from rig import BEARING, bearing


def test_learning_live(rig):
    rig.plug(sound=bearing(), pace=10)
    config, path = rig.write("config.toml", BEARING), rig.write("B.json", "old")
    done = rig.run("learn", "--config", config, "--seconds", "9", "-o", path)
    assert done.returncode == 0, done
    learned = json.loads(path.read_text())
    assert learned["layout"] == {"array": "respeaker", "channel": None, "channels": 4}
    (condition,) = learned["conditions"]
    assert 6 <= condition["seconds"] <= 9
