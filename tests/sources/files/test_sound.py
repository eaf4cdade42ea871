import subprocess
import sys
from datetime import datetime

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal


@pytest.mark.parametrize(
    ("form", "subtype"),
    [
        *(("WAV", subtype) for subtype in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        *((form, "PCM_24") for form in ("WAVEX", "RF64", "W64", "FLAC", "AIFF")),
    ],
)
def test_lossless_forms_give_the_same_samples(tmp_path, signal, read, form, subtype):
    path = tmp_path / f"take.{form}".replace("WAVEX", "wav")
    soundfile.write(path, signal, 16_000, subtype, format=form)
    recording, samples = read(path)
    assert (recording.rate_hz, recording.channel, recording.notes) == (16_000, "mono", ())
    assert_array_equal(samples, [signal])


@pytest.mark.parametrize("form", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("size", [0, 6000, 2**31 - 1, 2**32 - 1, None])
def test_take_cut_by_power_loss(tmp_path, signal, read, form, size):
    path = tmp_path / "take.wav"
    pair = np.c_[signal, signal[::-1]]
    soundfile.write(path, pair, 16_000, "PCM_24", format=form)
    raw = bytearray(path.read_bytes())
    start = raw.index(b"data") + 8
    if size is not None and form == "RF64":
        raw[20:44] = size.to_bytes(8, "little") * 2 + (size // 6).to_bytes(8, "little")
    elif size is not None:
        raw[4:8] = raw[start - 4 : start] = size.to_bytes(4, "little")
    path.write_bytes(raw[: start + 6 * 68_000 + 4])  # ends within a frame
    recording, samples = read(path)
    assert_array_equal(samples, pair[:68_000].T)
    assert "cut short" in recording.notes[0]


@pytest.mark.parametrize("trailer", [b"JUNK\xd0\x07\0\0", b"ID3\x03"])
def test_tags_after_the_samples_are_not_sound(tmp_path, signal, read, trailer):
    path = tmp_path / "take.wav"
    soundfile.write(path, signal, 16_000)
    path.write_bytes(path.read_bytes() + trailer + b"x" * 2000)
    recording, samples = read(path)
    assert_array_equal(samples, [signal])
    assert not recording.notes


@pytest.mark.parametrize("length_written", [True, False])
def test_flac_cut_short(tmp_path, signal, read, length_written):
    path = tmp_path / "take.flac"
    soundfile.write(path, signal, 16_000)
    raw = bytearray(path.read_bytes())
    if not length_written:
        raw[22:42] = bytes(20)
    path.write_bytes(raw[: len(raw) // 2])
    recording, samples = read(path)
    assert samples.shape[1] > 0.4 * len(signal)
    assert_array_equal(samples[0], signal[: samples.shape[1]])
    assert "cut short" in recording.notes[0]


def test_broadcast_wav_states_its_start(tmp_path, signal, read):
    path = tmp_path / "take.wav"
    soundfile.write(path, signal, 16_000)
    assert read(path)[0].recorded is None
    raw = path.read_bytes()
    bext = b"bext" + (602).to_bytes(4, "little") + bytes(320) + b"2024:05:0113-05-09" + bytes(264)
    size = (len(raw) + len(bext) - 8).to_bytes(4, "little")
    path.write_bytes(b"RIFF" + size + b"WAVE" + bext + raw[12:])
    recording, samples = read(path)
    assert recording.recorded == datetime(2024, 5, 1, 13, 5, 9).astimezone()
    assert_array_equal(samples, [signal])


def test_a_wav_loads_no_other_reader(tmp_path, signal):
    soundfile.write(tmp_path / "take.wav", signal, 16_000)
    script = (
        "import sys, pathlib; from listenstick.sources.files import open_recording;"
        "list(open_recording(pathlib.Path('take.wav')).blocks());"
        "print(*{'soundfile', 'scipy', 'h5py', 'av', 'pandas'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.split() == ["soundfile"]
