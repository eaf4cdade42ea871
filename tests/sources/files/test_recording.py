import os

import hdf5storage
import numpy as np
import pytest
import scipy.io
import soundfile
from numpy.testing import assert_array_equal

from listenstick.errors import InputError
from listenstick.sources.files import expand, formats, open_recording


@pytest.fixture
def take(tmp_path, signal):
    def write(count):
        channels = np.stack([np.roll(signal, i) for i in range(count)])
        soundfile.write(tmp_path / "take.wav", channels.T, 16_000)
        return tmp_path / "take.wav", channels

    return write


@pytest.mark.parametrize(
    ("count", "options", "picks"),
    [
        (2, {}, [0, 1]),
        (2, {"channel": "1"}, [1]),
        (8, {"channel": "7", "rate_hz": 16_000}, [7]),
        (4, {"array": "respeaker"}, [0, 1, 2, 3]),
        (6, {"array": "respeaker"}, [1, 2, 3, 4]),
    ],
)
def test_channels(take, read, count, options, picks):
    path, channels = take(count)
    assert_array_equal(read(path, **options)[1], channels[picks])


@pytest.mark.parametrize(
    ("count", "options", "words"),
    [
        (3, {}, "0, 1, 2; choose one with --channel"),
        (6, {}, "--array respeaker"),
        (2, {"channel": "2"}, "one of: 0, 1"),
        (2, {"channel": "-1"}, "no channel '-1'"),
        (2, {"array": "respeaker"}, "4 or 6"),
        (4, {"array": "other"}, "not known"),
        (4, {"array": "respeaker", "channel": "1"}, "only one"),
        (1, {"rate_hz": 44_100}, "contradicts its own 16000 Hz"),
        *((1, {"rate_hz": rate}, "outside the limits") for rate in (0, 16, -1, 1e9, np.nan)),
    ],
)
def test_flags_that_do_not_fit(take, refusal, count, options, words):
    assert words in refusal(take(count)[0], **options)


@pytest.mark.parametrize("lead", [0, 70_000])
def test_copies_are_no_array(tmp_path, signal, refusal, lead):
    mono = np.r_[np.zeros(lead), signal]
    soundfile.write(tmp_path / "a.wav", np.c_[mono, mono[::-1] * (lead == 0), mono, -mono], 16_000)
    assert "copies" in refusal(tmp_path / "a.wav", array="respeaker")


def test_dead_microphones_are_not_copies(tmp_path, signal, read):
    soundfile.write(tmp_path / "a.wav", np.c_[signal, 0 * signal, 0 * signal, -signal], 16_000)
    assert len(read(tmp_path / "a.wav", array="respeaker")[1]) == 4


def test_large_offset_costs_no_precision(tmp_path, signal, read):
    np.save(tmp_path / "a.npy", 1e9 + signal)
    found, samples = read(tmp_path / "a.npy", rate_hz=16_000)
    assert np.ptp(samples[0] - signal) < 1e-6
    assert "offset" in found.notes[0]


def test_values_pass_through_unscaled(tmp_path, read):
    values = np.array([300, -2e4, np.nan, np.inf, 1e-12] * 20)
    np.save(tmp_path / "a.npy", values)
    assert_array_equal(read(tmp_path / "a.npy", rate_hz=1000)[1], np.float32([values]))


def test_files_that_cannot_be_read(tmp_path, take, refusal, monkeypatch):
    assert "no such file" in refusal(tmp_path / "absent.wav")
    assert "folder" in refusal(tmp_path)
    (tmp_path / "empty.csv").touch()
    assert "empty" in refusal(tmp_path / "empty.csv")
    soundfile.write(tmp_path / "none.wav", np.zeros(0), 16_000)
    assert "no samples" in refusal(tmp_path / "none.wav")
    soundfile.write(tmp_path / "wide.wav", np.zeros((10, 300)), 16_000)
    assert "limit is 256" in refusal(tmp_path / "wide.wav", channel="0")
    soundfile.write(tmp_path / "slow.wav", np.zeros(10), 1)
    assert "outside the limits" in refusal(tmp_path / "slow.wav")
    os.mkfifo(tmp_path / "pipe")
    assert "pipe" in refusal(tmp_path / "pipe")
    monkeypatch.setattr(formats, "MAX_BYTES", 1000)
    assert "over the limit" in refusal(take(1)[0])


def test_file_that_vanishes_after_opening(take):
    path, _ = take(1)
    opened = open_recording(path)
    path.unlink()
    with pytest.raises(InputError, match=r"take\.wav"):
        list(opened.blocks())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg", "a.mat", "v73.mat", "a.npy", "a.csv"])
def test_damaged_files_are_read_or_refused_in_one_line(tmp_path, signal, name):
    path, x = tmp_path / name, signal[:3000]
    {
        "a.mat": lambda: scipy.io.savemat(path, {"x": x}, do_compression=True),
        "v73.mat": lambda: hdf5storage.savemat(str(path), {"x": x}),
        "a.npy": lambda: np.save(path, x),
        "a.csv": lambda: np.savetxt(path, np.c_[np.arange(50) / 16e3, x[:50]], "%g", ","),
    }.get(name, lambda: soundfile.write(path, x, 16_000))()
    clean, rng, messages = np.fromfile(path, np.uint8), np.random.default_rng(0), []
    for _ in range(40):
        damaged = clean[: rng.choice([len(clean), rng.integers(1, 200)])].copy()
        damaged[rng.integers(0, min(200, len(damaged)), 3)] = rng.integers(0, 256, 3)
        damaged.tofile(path)
        try:
            list(open_recording(path, rate_hz=16_000).blocks())
        except InputError as error:
            messages.append(str(error))
    assert messages
    assert all(m.startswith(str(path)) and m.isprintable() for m in messages)


def test_expand(tmp_path):
    names = ["day 1/take2.WAV", "day 1/take10.wav", "pump [2].csv"]
    (tmp_path / "day 1").mkdir()
    (tmp_path / "bare").mkdir()
    for name in [*names, "manifest.csv", "README.txt", "photo.jpg", "day 1/._take2.wav"]:
        (tmp_path / name).touch()
    files = [tmp_path / name for name in names]
    assert expand([tmp_path]) == files
    assert expand([f"{tmp_path}/**/take*"]) == files[:2]
    kept = [files[2], tmp_path / "absent.wav", tmp_path / "*.flac", tmp_path / "bare"]
    assert expand(kept) == kept


def test_a_folder_says_what_it_passed_over(tmp_path):
    read = ["2026.01.05.10.00.00", "pump2.webm", "pump3.amr", "run7", "sub/logger.tdms"]
    (tmp_path / "sub").mkdir()
    (tmp_path / "loop").symlink_to(tmp_path)
    for name in [*read, "sub/pump4.xlsx", "README", ".DS_Store"]:
        (tmp_path / name).touch()
    notes = []
    assert expand([tmp_path], notes.append) == [tmp_path / name for name in read]
    assert notes == [
        f"{tmp_path}: passed over loop, README, sub/pump4.xlsx; name one to have it read"
    ]
    expand([tmp_path / "sub/pump4.xlsx"], notes.append)
    assert len(notes) == 1


def test_a_latin_1_name_is_refused_in_one_line(take):
    path = take(1)[0]
    path = path.rename(path.with_name(os.fsdecode(b"pomp\xe9.wav")))
    with pytest.raises(InputError, match=r"pomp\?\.wav: its name is not UTF-8"):
        open_recording(path)


@pytest.mark.parametrize("bits", [12, 16, 24, 32])
def test_signed_counts_saved_as_unsigned(tmp_path, signal, read, bits):
    counts = np.int64(signal * 2 ** min(bits - 1, 20))
    np.savetxt(tmp_path / "a.csv", counts[:5000] % 2**bits, "%d")
    found, samples = read(tmp_path / "a.csv", rate_hz=16_000)
    assert_array_equal(samples, [counts[:5000]])
    assert f"{bits}-bit counts wrap" in found.notes[0]


@pytest.mark.parametrize("gain", [0.01, 1, 3, 10, 100, 10_000])
@pytest.mark.parametrize("level", [0.3, 0.5, 0.9])
def test_counts_about_a_positive_level_do_not_wrap(tmp_path, signal, read, gain, level):
    for x in (signal, np.random.default_rng(0).normal(0, 0.1, 5000)):
        counts = np.uint16(np.clip(2**16 * (level + gain * x), 0, 2**16 - 1))
        np.save(tmp_path / "a.npy", counts)
        found, samples = read(tmp_path / "a.npy", rate_hz=16_000)
        assert np.ptp(samples[0] - counts) == 0
        assert "wrap" not in "".join(found.notes)


def test_real_array_recording(data, read):
    path = data / "respeaker/az180_50cm.wav"
    assert_array_equal(read(path, array="respeaker")[1], scipy.io.wavfile.read(path)[1].T / 2**15)
