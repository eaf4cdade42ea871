"""One recording, saved in every form that users bring, through the real command."""

import json

import av
import hdf5storage
import numpy as np
import pytest
import scipy.io
import soundfile
from typer.testing import CliRunner

from listenstick.cli import app

RATE_HZ = 44_100


def sound(form, subtype=None):
    return lambda path, x: soundfile.write(path, x, RATE_HZ, subtype, format=form)


def cut_short(path, x):
    """The recorder lost power before it wrote the sizes."""
    soundfile.write(path, x, RATE_HZ)
    raw = bytearray(path.read_bytes())
    start = raw.index(b"data") + 8
    raw[4:8] = raw[start - 4 : start] = bytes(4)
    path.write_bytes(raw)


def mat(save, *, nested=False):
    def write(path, x):
        take = {"x": x, "fs": float(RATE_HZ)}
        save(str(path), {"rig": {"take": take}} if nested else take)

    return write


def text(head, row, decimal="."):
    def write(path, x):
        rows = "".join(row.format(t=i / RATE_HZ, x=value) for i, value in enumerate(x.tolist()))
        path.write_text(head + rows.replace(".", decimal))

    return write


def m4a(path, x):
    with av.open(str(path), "w", format="ipod") as media:
        stream = media.add_stream("aac", rate=RATE_HZ, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.float32([x]), format="fltp", layout="mono")
        frame.sample_rate, frame.pts = RATE_HZ, 0
        media.mux(stream.encode(frame) + stream.encode(None))


LOSSLESS = {
    "24.wav": sound("WAV", "PCM_24"),
    "32.wav": sound("WAV", "PCM_32"),
    "float.wav": sound("WAV", "FLOAT"),
    "extensible.wav": sound("WAVEX"),
    "rf64.wav": sound("RF64"),
    "cut.wav": cut_short,
    "take.flac": sound("FLAC"),
    "5.mat": mat(scipy.io.savemat),
    "5-nested.mat": mat(scipy.io.savemat, nested=True),
    "73.mat": mat(hdf5storage.savemat),
    "73-nested.mat": mat(hdf5storage.savemat, nested=True),
    "bare.npy": np.save,
    "bare.csv": text("", "{x}\n"),
    "bare-header.txt": text("Sound\n", "{x}\n"),
    "timed.csv": text("", "{t:.8f},{x}\n"),
    "titled.txt": text("Pump 3\nDrive end\n\nTime (s)\tSound (Pa)\n", "{t:.8f}\t{x}\n"),
    "semicolons.csv": text("Zeit;Schall\n", "{t:.8f};{x}\n", ","),
}
LOSSY = {"take.mp3": sound("MP3"), "take.ogg": sound("OGG"), "take.m4a": m4a}


@pytest.fixture(scope="module")
def verdict_of(data, tmp_path_factory):
    x = scipy.io.loadmat(data / "fstf-air/inner_600.mat")["x"].ravel()[: 4 * RATE_HZ]
    x = np.rint(x / np.abs(x).max() * 32_000) / 2**15  # so that 16 bits hold it

    def diagnose(name, write):
        write(path := tmp_path_factory.mktemp("form") / name, x)
        flags = f"--rpm 600 --bearing 6004 --json {f'--rate {RATE_HZ}' * name.startswith('bare')}"
        result = CliRunner().invoke(app, ["diagnose", str(path), *flags.split()])
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) | dict.fromkeys(("file", "channel", "notes"))

    return diagnose


@pytest.fixture(scope="module")
def reference(verdict_of):
    return verdict_of("16.wav", sound("WAV", "PCM_16"))


@pytest.mark.parametrize("name", LOSSLESS)
def test_a_lossless_form_gives_the_same_verdict_to_the_last_digit(verdict_of, reference, name):
    assert verdict_of(name, LOSSLESS[name]) == reference


@pytest.mark.parametrize("name", LOSSY)
def test_a_lossy_form_gives_the_same_fault(verdict_of, reference, name):
    assert verdict_of(name, LOSSY[name])["faults"] == reference["faults"] == ["inner"]
