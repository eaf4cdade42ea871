from datetime import UTC, datetime

import numpy as np
import pytest
import soundfile
import soxr
from numpy.testing import assert_array_equal

import listenstick
from encoding import RATE_HZ, encode
from listenstick.machine.catalogue import look_up
from listenstick.sources.blocks import windows
from listenstick.sources.files import compressed, open_recording
from listenstick.sources.simulator import Scene, render


def likeness(found, original):
    """The correlation at the best delay, since a bare stream does not state its encoder's."""
    size = len(found) + len(original)
    lags = np.fft.irfft(np.fft.rfft(found, size) * np.fft.rfft(original, size).conj())
    return lags.max() / np.linalg.norm(found) / np.linalg.norm(original)


@pytest.mark.parametrize(
    ("name", "container", "codec"),
    [
        ("take.m4a", "ipod", "aac"),
        ("m4a.mp3", "ipod", "aac"),
        ("adts.mp3", "adts", "aac"),
        ("take.mp3", "mp3", "libmp3lame"),
        ("take.opus", "ogg", "libopus"),
        ("take.webm", "webm", "libopus"),
        ("webm", "webm", "libopus"),
        ("take.wma", "asf", "wmav2"),
        ("take.caf", "caf", "alac"),
        ("adpcm.wav", "wav", "adpcm_ms"),
        ("10:30 pump.mov", "mov", "pcm_s24le"),
    ],
)
def test_each_container_is_read_whole(tmp_path, signal, read, name, container, codec):
    recording, samples = read(encode(tmp_path / name, container, codec, signal))
    assert (recording.rate_hz, recording.channel) == (RATE_HZ, "mono")
    assert (recording.notes, recording.lossy, recording.unit) == ((), None, None)
    assert samples.shape[1] == pytest.approx(len(signal), abs=2500)
    assert likeness(samples[0], signal) > 0.97


@pytest.mark.parametrize("name", ["take.mp3", "take.ogg"])
def test_another_decoder_agrees(tmp_path, signal, read, name):
    soundfile.write(tmp_path / name, signal, 16_000)
    _, samples = read(tmp_path / name)
    np.testing.assert_allclose(samples[0], soundfile.read(tmp_path / name)[0], atol=1e-4)


@pytest.mark.parametrize("count", [4, 6, 8])
def test_flac_keeps_the_order_of_its_channels(tmp_path, signal, read, count):
    channels = np.stack([np.roll(signal[:9000], i) for i in range(count)])
    soundfile.write(tmp_path / "a.flac", channels.T, 16_000)
    for i in range(count):
        assert_array_equal(read(tmp_path / "a.flac", channel=str(i))[1], channels[[i]])


def test_mp3_of_varying_bit_rate_with_no_header(tmp_path, signal, read):
    """Its length, guessed from the first frames, would be far too short."""
    how = {"write_xing": "0", "id3v2_version": "0"}
    parts = [
        encode(tmp_path / f"{k}", "mp3", "libmp3lame", signal, kbit_s=k, **how) for k in (320, 48)
    ]
    (tmp_path / "a.mp3").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert read(tmp_path / "a.mp3")[1].shape[1] >= 2 * len(signal)


@pytest.mark.parametrize(
    ("container", "codec", "later_hz"),
    [("mp3", "libmp3lame", RATE_HZ), ("mp3", "libmp3lame", 32_000), ("ogg", "libopus", RATE_HZ)],
)
def test_joined_files_are_read_to_the_end(tmp_path, signal, read, container, codec, later_hz):
    later = 0.3 * np.sin(np.arange(len(signal)) / 3)
    first = encode(tmp_path / "1", container, codec, signal)
    second = encode(
        tmp_path / "2", container, codec, soxr.resample(later, RATE_HZ, later_hz), rate_hz=later_hz
    )
    (path := tmp_path / f"a.{container}").write_bytes(first.read_bytes() + second.read_bytes())
    _, samples = read(path)
    assert samples.shape[1] == pytest.approx(2 * len(signal), rel=0.05)
    assert likeness(samples[0, -len(later) :], later) > 0.95


def test_sound_after_damage_is_read_as_a_new_stretch(tmp_path, signal):
    soundfile.write(path := tmp_path / "a.flac", signal, 16_000)
    raw = bytearray(path.read_bytes())
    raw[len(raw) // 2 : len(raw) // 2 + 200] = bytes(200)
    path.write_bytes(raw)
    recording = open_recording(path)
    before, after = recording.blocks()
    assert after.gap
    assert_array_equal(before.samples[0, :20_000], signal[:20_000])
    assert_array_equal(after.samples[0], signal[-after.samples.shape[1] :])
    lost = len(signal) - before.samples.shape[1] - after.samples.shape[1]
    assert lost in (4096, 4 * 4096)  # the damaged frame; FFmpeg 7 also drops the three before it
    assert "damaged at " in recording.notes[0]


def test_several_tracks_are_offered_as_channels(tmp_path, signal, read, refusal):
    x, y = signal[:9000], -signal[:9000] / 2
    path = encode(tmp_path / "a.mp4", "mp4", "alac", x, y)
    assert "track 1 (0), track 2 (1); choose one with --channel" in refusal(path)
    for channel in ("1", "track 2"):
        assert_array_equal(read(path, channel=channel)[1], [y])
    path = encode(tmp_path / "b.mp4", "mp4", "alac", [x, x], [x, y])
    assert_array_equal(read(path, channel="track 2:1")[1], [y])
    assert "track" in refusal(path, array="respeaker")


@pytest.mark.parametrize(
    ("container", "codec", "kbit_s", "named"),
    [
        ("ogg", "libopus", 8, "OPUS at "),
        ("webm", "libopus", 12, "OPUS at "),
        ("mp3", "libmp3lame", 32, "MP3 at 32 kbit/s"),
        ("ipod", "aac", 12, "AAC at "),
    ],
)
def test_a_poor_bit_rate_marks_every_window(tmp_path, signal, container, codec, kbit_s, named):
    path = encode(tmp_path / "a", container, codec, signal, rate_hz=16_000, kbit_s=kbit_s)
    found = list(windows(open_recording(path).blocks(), window_s=1.0))
    assert len(found) == 5
    assert all(window.lossy.startswith(named) for window in found)


def test_a_sound_machine_is_ok_only_at_a_fair_bit_rate(tmp_path):
    x = render(Scene(1800, look_up("6205").orders), seconds=6)
    verdicts = {}
    for kbit_s in (24, 64):
        path = encode(
            tmp_path / "a.mp3", "mp3", "libmp3lame", x / abs(x).max(), rate_hz=16_000, kbit_s=kbit_s
        )
        verdicts[kbit_s] = listenstick.diagnose(path, rpm=1800, bearing="6205")
    assert (verdicts[24].state, verdicts[64].state) == ("unknown", "ok")
    assert "MP3 at 24 kbit/s" in verdicts[24].reason


def test_amr_is_read_and_marked(tmp_path, read):
    # Each frame of 20 ms is a byte for its mode, here 12.2 kbit/s, and 31 of speech parameters.
    frames = np.random.default_rng(0).integers(0, 256, (100, 32), np.uint8)
    frames[:, 0] = 0x3C
    (tmp_path / "a.amr").write_bytes(b"#!AMR\n" + frames.tobytes())
    recording, samples = read(tmp_path / "a.amr")
    assert (recording.lossy, samples.shape) == ("AMR-NB at 13 kbit/s", (1, 16_000))


def test_quiet_lossless_sound_is_not_poor(tmp_path, signal, read):
    soundfile.write(tmp_path / "a.flac", signal / 3000, 8000)
    assert read(tmp_path / "a.flac")[0].lossy is None


@pytest.mark.parametrize(
    ("container", "tags", "start"),
    [
        ("ipod", {"creation_time": "2024-05-01T13:05:09Z"}, datetime(2024, 5, 1, 13, 5, 9, 0, UTC)),
        ("ipod", {"creation_time": "1970-01-01T00:00:09Z"}, None),
        ("ipod", {}, None),
        ("mp3", {"date": "2024-05-01T13:05"}, datetime(2024, 5, 1, 13, 5).astimezone()),
        ("mp3", {"date": "2024-05-01"}, datetime(2024, 5, 1).astimezone()),
        ("mp3", {"date": "2024"}, None),
    ],
)
def test_the_start_comes_from_the_tags(tmp_path, signal, container, tags, start):
    codec = "aac" if container == "ipod" else "libmp3lame"
    path = encode(tmp_path / "a", container, codec, signal[:9000], tags=tags)
    assert open_recording(path).recorded == start


def test_files_with_no_sound_to_read(tmp_path, signal, refusal):
    path = encode(tmp_path / "a.m4a", "ipod", "aac", signal)
    path.write_bytes(path.read_bytes()[:5000])
    assert "never finished" in refusal(path)
    soundfile.write(tmp_path / "other.wav", signal, 16_000)
    path.write_text("ffconcat version 1.0\nfile other.wav\n")
    assert "not sound" in refusal(path)


@pytest.mark.parametrize("container", ["ipod", "matroska"])
def test_a_tag_in_a_windows_code_page_costs_neither_sound_nor_date(tmp_path, signal, container):
    tags = {"title": "K-hler", "creation_time": "2026-03-04T05:06:07Z"}
    path = encode(tmp_path / "a", container, "aac", signal[:9000], tags=tags)
    assert b"K-hler" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"K-hler", "Kühler".encode("cp1252")))
    contents = compressed.inspect(path)
    assert sum(chunk.shape[1] for chunk in contents.read([0]) if chunk is not None) >= 9000
    assert compressed.started(path) == datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)
