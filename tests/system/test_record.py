import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from listenstick.cli import app
from listenstick.errors import InputError
from listenstick.sources.blocks import Block
from listenstick.system.takes import save_take


def test_takes_in_the_same_second_get_their_own_files_and_full_scale_does_not_wrap(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("time.strftime", lambda _: "19700101-000000")
    sound = np.random.default_rng(0).uniform(-1, 1, (3, 1, 16000)).astype(np.float32)
    sound[:, 0, :2] = [1, -1]
    files = [save_take([Block(x, 16000)], tmp_path, "healthy", print)[0] for x in sound]
    for file, x in zip(files, sound, strict=True):
        np.testing.assert_allclose(soundfile.read(file)[0], x[0], atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["healthy+inner"], "faults joined by +"),
        ([" "], "faults joined by +"),
        (["inner", "--seconds", "nan"], "give 1 to 600"),
        (["inner", "--seconds", "1e9"], "give 1 to 600"),
        (["inner"], "--name motor or fan"),
        (["inner", "--name", "pump"], "--name motor or fan"),
        (["inner", "--name", "fan"], "give its shaft's speed"),
        (["inner", "--name", "motor", "-o", "take.wav"], "is no manifest"),
    ],
)
def test_bad_input_is_refused_before_any_recording(tmp_path, monkeypatch, arguments, remedy):
    monkeypatch.chdir(tmp_path)
    bearings = '[[bearing]]\nname = "motor"\n[[bearing]]\nname = "fan"\nrpm = [600, 1800]\n'
    (tmp_path / "c.toml").write_text(bearings)
    result = CliRunner().invoke(app, ["record", *arguments, "--config", "c.toml"])
    assert result.exit_code == 1
    assert remedy in result.output
    assert [path.name for path in tmp_path.iterdir()] == ["c.toml"]


def test_a_disk_that_fills_keeps_what_was_taken(tmp_path):
    resource = pytest.importorskip("resource")
    sound = np.random.default_rng(0).uniform(-0.5, 0.5, (4, 160_000)).astype(np.float32)
    blocks, notes = [Block(x, 16000) for x in np.split(sound, 100, axis=1)], []

    def take(room_bytes):  # the kernel cuts a write short here as it does on a full disk
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, before[1]))
        try:
            return save_take(blocks, tmp_path, "outer", notes.append)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    with pytest.raises(InputError, match="make room"):
        take(100_000)
    assert not list(tmp_path.iterdir())
    file, kept_s = take(500_001)
    kept = soundfile.read(file)[0].T
    assert kept_s == 2.6 <= kept.shape[1] / 16000
    np.testing.assert_allclose(kept, sound[:, : kept.shape[1]], atol=1e-6)
    assert "is full" in notes[0]
