"""Faults of the signal are the instrument's: never a bearing's, and never green."""

import csv
import io
from dataclasses import replace
from functools import cache
from itertools import islice

import av
import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal

import listenstick
from analysers import analyser_of, block_of
from listenstick.diagnosis.band import filled_hz
from listenstick.diagnosis.screening import Screening, screen
from listenstick.errors import InputError
from listenstick.machine.bearing import Bearing, Orders
from listenstick.results import Cause
from listenstick.sources import files
from listenstick.sources.blocks import Block, windows
from listenstick.sources.simulator.room import Placed, Room, render_array
from listenstick.sources.simulator.scene import Scene, render
from listenstick.system import checks

RATE_HZ, SIZE = 16000, 48000
ORDERS = Orders(bpfo=3.5848, bpfi=5.4152, bsf=2.3567, ftf=0.3983)
MACHINE = {"rpm": 1800, "bearing": "6205"}
ARRAY = {"array": "respeaker"}
OUTER = round(RATE_HZ / (30 * ORDERS.bpfo))  # samples between an outer race's impacts


@cache
def sound(fault_db=None, seconds=3, build=1):
    faults = {} if fault_db is None else {"outer": fault_db}
    return render(Scene(1800, ORDERS, faults, tilt_db=-6, build=build), seconds=seconds)


def heard(x, elevation_deg=20, build=1):
    return render_array([Placed(x, 40, elevation_deg, 0.3)], Room(build=build))


def saved(x, rate_hz=RATE_HZ, as_hz=44100):
    """Resampled, and rounded to 16 bits."""
    return np.rint(soxr.resample(x.T, rate_hz, as_hz).T * 2**15) / 2**15


def causes(x, rate_hz=RATE_HZ, array=False):
    return [each and each.cause for each in screen(np.atleast_2d(x), rate_hz, array=array).faults]


def diagnosed(x, rate_hz=RATE_HZ, **flags):
    return listenstick.diagnose(x, rate_hz, **MACHINE, **flags)


def spoilt(kind, *, every, lost):
    x = sound(seconds=4)
    at = np.arange(x.size)
    gone = at % every < lost
    if kind == "missing":
        return x[~gone][:SIZE]
    return (x * ~gone if kind == "zeroed" else x[np.maximum.accumulate(at * ~gone)])[:SIZE]


def clicks(shape, height):
    return np.convolve(height * (np.arange(SIZE) % OUTER == 70), shape)[:SIZE]


def with_bad(x, kind, channel):
    rng, x = np.random.default_rng(channel), x.copy()
    noise = rng.standard_normal(SIZE) * x.std()
    x[channel] += 4 * noise if kind == "hiss" else 20 * noise * (rng.random(SIZE) < 0.003)
    return x


@pytest.mark.parametrize("length", [200, 257, 1024, 4801, 16000, 40000])
def test_a_repeated_buffer_is_found_after_resampling_or_a_gain(length):
    x = np.resize(sound()[:length], SIZE)
    assert causes(x) == causes(x * np.linspace(0.2, 1, SIZE)) == [Cause.REPEATING]
    assert causes(saved(x), 44100) == [Cause.REPEATING]


@pytest.mark.parametrize("length", [1024, 16000, 48000, 70001])
def test_a_stuck_stream_is_unknown_in_a_file_and_live(length):
    x = np.resize(sound(seconds=5)[:length], 4 * SIZE)
    verdict = diagnosed(x)
    assert (verdict.state, verdict.cause) == ("unknown", Cause.REPEATING)
    assert "Plug the sensor in again" in verdict.advice
    live = listenstick.Analyser(RATE_HZ, **MACHINE).push(x)
    assert [each.cause for each in live[1:]] == [Cause.REPEATING] * 3


def test_a_loud_blow_does_not_hide_the_loop_that_holds_it():
    x = sound()[:30000].copy()
    x[2000:2400] *= 40
    assert causes(np.resize(x, SIZE)) == [Cause.REPEATING]


def test_a_repeat_in_the_treble_alone_is_no_stuck_stream():
    treble = signal.butter(12, 5000, "high", fs=RATE_HZ, output="sos")
    bass = signal.butter(12, 3000, fs=RATE_HZ, output="sos")
    noise = np.random.default_rng(0).standard_normal(SIZE)
    x = signal.sosfilt(treble, np.resize(noise[:4801], SIZE)) + signal.sosfilt(bass, noise)
    assert causes(x) == [None]


def test_a_loop_longer_than_a_window_hides_no_fault():
    assert diagnosed(np.resize(sound(0, seconds=4), 3 * SIZE)).faults == ("outer",)


def test_the_overlap_of_a_files_last_window_is_no_repeat():
    assert diagnosed(sound(seconds=4)).state == "ok"


@pytest.mark.parametrize(
    ("kind", "every", "lost"),
    [
        ("zeroed", OUTER, 16),
        ("zeroed", 4096, 200),
        ("zeroed", 16000, 64),
        ("held", 1024, 16),
        ("held", 1333, 256),
        ("missing", OUTER + 16, 16),
        ("missing", 1433, 100),
    ],
)
def test_drop_outs_are_unknown(kind, every, lost):
    x = spoilt(kind, every=every, lost=lost)
    assert diagnosed(x).cause is Cause.DROPOUTS


@pytest.mark.parametrize("kind", ["zeroed", "held", "missing"])
def test_drop_outs_are_found_after_resampling(kind):
    assert causes(saved(spoilt(kind, every=OUTER + 24, lost=24)), 44100) == [Cause.DROPOUTS]


def test_one_gap_and_a_silent_start_are_no_drop_outs():
    x = sound().copy()
    x[:2000] = x[20000:20300] = 0
    assert causes(x) == [None]


@pytest.mark.parametrize(
    ("shape", "array"),
    [([1], False), ([1, -1, 0.5], False), ([1], True), (np.exp(-np.arange(30) / 5), True)],
)
def test_clicks_in_all_channels_are_electrical(shape, array):
    x = heard(sound())
    verdict = diagnosed(x + clicks(shape, 8 * x.std()), **(ARRAY if array else {}))
    assert (verdict.state, verdict.cause) == ("unknown", Cause.CLICKS)


@pytest.mark.parametrize("build", range(12))
def test_impacts_are_no_fault_of_the_signal_however_sharp_regular_or_central(build):
    rng = np.random.default_rng(build)
    rpm = 60 * RATE_HZ / rng.integers(100, 300) / ORDERS.bpfo  # a whole number of samples apart
    scene = Scene(rpm, ORDERS, {"outer": rng.uniform(-10, 40)}, build=build)
    if build % 2:
        scene = replace(scene, unsteadiness=0, wander=0, slip=0)
    x = render(scene, seconds=3)
    assert causes(x) == [None]
    assert causes([x, sound()]) == causes(x + rng.normal(0, 1e-3, (2, SIZE))) == [None] * 2
    assert causes(heard(x, elevation_deg=90, build=build), array=True) == [None] * 4


@pytest.mark.parametrize("array", [True, False])
@pytest.mark.parametrize("kind", ["crackle", "hiss"])
def test_one_bad_microphone_is_named_and_hides_no_fault(kind, array):
    x = heard(sound(-6))
    for channel in range(4):
        expected = [kind if n == channel else None for n in range(4)]
        assert causes(with_bad(x, kind, channel), array=array) == expected
    verdict = diagnosed(with_bad(x, kind, 0), **(ARRAY if array else {}))
    assert verdict.faults == ("outer",)
    assert f"Left out {'MIC1' if array else 'channel 0'}, which {kind[:4]}" in verdict.reason


def test_regular_clicks_in_one_of_two_sensors_leave_a_doubt():
    verdict = diagnosed([sound() + clicks([1], 0.2), sound(build=2)])
    assert (verdict.state, verdict.cause) == ("unknown", Cause.CRACKLE)


def test_a_faint_microphone_does_not_make_the_others_hiss():
    x = np.random.default_rng(0).normal(0, 0.01, (4, SIZE))
    assert causes(x * np.c_[[1, 1, 0.1, 0.1]], array=True) == [None] * 4
    assert causes(x * np.c_[[1, 0, 0.1, 0]], array=True)[::2] == [None] * 2


def test_hiss_in_one_of_two_sensors_leaves_a_doubt():
    verdict = diagnosed(with_bad(np.stack([sound(), sound(build=2)]), "hiss", 0))
    assert (verdict.state, verdict.cause) == ("unknown", Cause.HISS)


def test_learn_refuses_a_faulty_signal_and_names_a_bad_microphone(tmp_path):
    flags = {"output": tmp_path / "baseline.json", **MACHINE}
    with pytest.raises(InputError, match=r"drop-outs.*Check the cable"):
        listenstick.learn(spoilt("zeroed", every=1024, lost=32), RATE_HZ, **flags)
    lesson = listenstick.learn(with_bad(heard(sound()), "hiss", 2), RATE_HZ, **flags, **ARRAY)
    assert "Left out MIC3, which hissed." in lesson.cautions


def test_doctor_names_the_microphone_and_the_remedy():
    found = checks.microphones(with_bad(heard(sound()), "crackle", 1), RATE_HZ)
    (failed,) = [each for each in found if each.outcome is checks.CheckResult.FAIL]
    assert failed.check == "microphone 2"
    assert "loose contact" in failed.text


def test_a_quiet_stuck_stream_is_not_a_machine_at_rest():
    analyser = analyser_of(Bearing("b", 1800, ORDERS), running_dbfs=-10, live=True)
    (made,) = analyser.push(block_of(np.resize(sound()[:1024], SIZE)))
    assert made.verdict.cause is Cause.REPEATING


@pytest.mark.parametrize("rate_hz", [1000, 4000, 8000, 11025])
def test_upsampled_sound_has_the_band_of_its_first_rate(rate_hz):
    x = saved(soxr.resample(sound(), RATE_HZ, rate_hz), rate_hz)
    assert 0.4 * rate_hz <= filled_hz(x[np.newaxis], 44100) <= 0.5 * rate_hz


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (lambda x: saved(soxr.resample(x, RATE_HZ, 8000), 8000), Cause.BAND_UNDER_RINGING),
        (lambda x: saved(soxr.resample(x, RATE_HZ, 800), 800), Cause.BAND_UNDER_IMPACTS),
        (
            lambda x: saved(signal.sosfilt(signal.butter(4, 500, fs=RATE_HZ, output="sos"), x)),
            Cause.BAND_UNDER_RINGING,
        ),
    ],
)
def test_sound_with_no_treble_is_never_ok(x, cause):
    assert diagnosed(saved(sound()), 44100).state == "ok"
    assert diagnosed(x(sound()), 44100).cause is cause


def test_a_poor_codec_is_never_ok_and_hides_no_fault():
    def verdicts(x):
        analyser = analyser_of(Bearing("b", 1800, ORDERS))
        (made,) = analyser.run([Block(x[np.newaxis], RATE_HZ, True, lossy="Opus at 8 kbit/s")])
        return made.verdict, *analyser.summary()

    for verdict in verdicts(sound()):
        assert verdict.cause is Cause.LOSSY
        assert "Opus at 8 kbit/s" in verdict.reason
    assert [verdict.faults for verdict in verdicts(sound(0))] == [("outer",)] * 2


def through_opus(x, bit_s, rate_hz):
    """As a messenger codes it, and as a converter then saves it."""
    file = io.BytesIO()
    with av.open(file, "w", format="ogg") as media:
        stream = media.add_stream(
            "libopus", RATE_HZ, {"application": "voip"}, layout="mono", bit_rate=bit_s
        )
        frame = av.AudioFrame.from_ndarray(np.float32([x]), format="flt", layout="mono")
        frame.rate = RATE_HZ
        media.mux([*stream.encode(frame), *stream.encode()])
    file.seek(0)
    with av.open(file) as media:
        decoded = np.hstack([frame.to_ndarray()[0] for frame in media.decode()])
    return saved(decoded, 48000, rate_hz)


@pytest.mark.parametrize("rate_hz", [16000, 44100, 48000])
def test_a_voice_message_that_was_saved_again_as_wav_is_not_ok(rate_hz):
    x = sound(seconds=10)
    for bit_s in (16_000, 24_000):
        verdict = diagnosed(through_opus(x, bit_s, rate_hz), rate_hz)
        assert verdict.cause is Cause.LOSSY
        assert "compressed as speech" in verdict.reason
    assert diagnosed(through_opus(x, 96_000, rate_hz), rate_hz).state == "ok"


def test_ticks_that_were_sampled_without_a_filter_are_no_codec():
    x = np.random.default_rng(0).normal(size=(4, SIZE)).astype(np.float32)
    x[:, :: RATE_HZ // 30] += 5
    screening = Screening(array=False, may_be_coded=True)
    assert not any(screening.check(window[np.newaxis], RATE_HZ).doubts for window in x)


def recordings(data):
    with (data / "manifest.csv").open() as file:
        for row in list(csv.DictReader(file))[::4]:
            options = {"rate_hz": float(row["rate"]), "channel": row["channel"] or None}
            yield row["file"], files.open_recording(data / row["file"], **options).blocks()
    for path in sorted([*data.rglob("*.wav"), *data.rglob("*.flac")]):
        x, rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
        yield str(path.relative_to(data)), [Block(x.T, rate_hz)]


def test_real_recordings_pass_and_keep_their_band(data):
    for name, blocks in recordings(data):
        screening = Screening(array=name.startswith("respeaker"), may_be_coded=True)
        for window in islice(windows(blocks, window_s=3), 2):
            found = screening.check(window.samples, window.rate_hz)
            assert not any(found.faults + found.doubts), name
            top_hz = min(0.47 * window.rate_hz, 7520)
            assert filled_hz(window.samples, window.rate_hz, top_hz=7520) == top_hz, name
