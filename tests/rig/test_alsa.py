"""The live source, on real libasound."""

import errno

import numpy as np
import pytest

from rig import until
from rig.console import Console, Raised

OPEN = "stream := alsa.open_array(respeaker.find())"


@pytest.fixture
def python(rig):
    return Console(rig)


def noise(channels, bits=16):
    """Every sample is one that the format holds exactly."""
    top = 2 ** (bits - 1)
    return np.random.default_rng(0).integers(-top, top, (channels, 160_000)) / top


def assert_unbroken_part(heard, played):
    heard = np.array(heard)
    starts = np.flatnonzero((played == heard[:, :1]).all(axis=0))
    spans = [played.take(range(i, i + heard.shape[1]), axis=1, mode="wrap") for i in starts]
    assert any(np.array_equal(span, heard) for span in spans)


@pytest.mark.parametrize("rate_hz", [16000, 48000])
def test_an_array_gives_its_four_raw_channels_bit_for_bit(rig, python, rate_hz):
    rig.plug(sound=noise(4), pace=4, rate_hz=rate_hz)
    python(OPEN)
    assert python("gaps(blocks := drain(stream, 4))") == [True, False, False, False]
    assert python("blocks[0].rate_hz, blocks[0].samples.dtype") == [rate_hz, "float32"]
    assert_unbroken_part(python("joined(blocks)"), noise(4))


def test_an_overrun_is_counted_and_flags_one_block_that_holds_nothing_older(rig, python):
    array = rig.plug(sound=noise(4), pace=4)
    python(OPEN)
    python("stream.read().gap")
    until(lambda: array.played_s > 1)
    array.overrun()
    assert python("gaps(blocks := drain(stream, 3))") == [True, False, False]
    assert python("stream.overruns") == 1
    assert_unbroken_part(python("joined(blocks)"), noise(4))


def test_a_stall_and_an_unplug_end_the_read(rig, python):
    array = rig.plug(pace=4)
    python(OPEN)
    array.stalled = True
    with pytest.raises(Raised, match=r"Stalled: hw:2,0 .*plug it in again"):
        python("drain(stream)")
    array.stalled = False
    python(f"stream.close(), ({OPEN}).read().gap")
    array.unplug()
    with pytest.raises(Raised, match="Unplugged: hw:2,0 is unplugged"):
        python("drain(stream)")
    python("stream.close()")


def test_a_card_that_will_not_open_says_why(rig, python):
    array = rig.plug()
    remedies = {
        errno.EBUSY: "Busy: another program",
        errno.EACCES: "Forbidden: .*group audio",
        errno.ENOENT: "Absent: .*arecord -L",
        errno.EIO: "DeviceError: .*Input/output error",
    }
    for array.refusal, remedy in remedies.items():
        with pytest.raises(Raised, match=remedy):
            python(OPEN)


@pytest.mark.parametrize(("form", "bits"), [("S16_LE", 16), ("S24_3LE", 24), ("S32_LE", 24)])
def test_any_other_device_is_read_in_its_own_format_and_rate(rig, python, form, bits):
    rig.plug_microphone(noise(2, bits), card=7, form=form, rate_hz=44100, pace=4)
    assert python("(stream := alsa.open_device('hw:7')).rate_hz") == 44100
    assert_unbroken_part(python("joined(drain(stream, 3))"), noise(2, bits))


def test_a_device_with_many_channels_needs_one_named(rig, python):
    rig.plug_microphone(noise(3), card=7, pace=4)
    for channel in (None, 3, "x", -1):
        with pytest.raises(Raised, match="has channels 0 to 2; give one"):
            python(f"alsa.open_device('hw:7', channel={channel!r})")
    heard = python("joined(drain(alsa.open_device('hw:7', channel=2), 2))")
    assert_unbroken_part(heard, noise(3)[2:])


@pytest.mark.parametrize("device", ["plughw:7", "converted"])
def test_a_channel_of_a_converting_device_is_that_channel_alone(rig, python, device):
    rig.plug_microphone(noise(3), card=7, rate_hz=48000, pace=4)
    for channel in range(3):
        python(f"stream := alsa.open_device('{device}', channel={channel})")
        assert_unbroken_part(python("joined(drain(stream, 2))"), noise(3)[channel : channel + 1])
        python("stream.close()")


def test_plughw_invents_no_channel_and_mixes_no_more_than_stereo(rig, python):
    rig.plug_microphone(noise(1), card=6)
    rig.plug_microphone(noise(3), card=7)
    with pytest.raises(Raised, match="has channels 0 to 0"):
        python("alsa.open_device('plughw:6', channel=1)")
    with pytest.raises(Raised, match="has channels 0 to 2; give one"):
        python("alsa.open_device('plughw:7')")


def test_an_absent_device_prints_nothing_by_itself(python):
    with pytest.raises(Raised, match="there is no sound device absent"):
        python("alsa.open_device('absent')")
    assert not python.process.stderr
