"""The USB driver, on real libusb."""

import pytest

from listenstick.hardware.ring import DARK, RED
from rig import until
from rig.console import Console, Raised
from rig.firmware import RING, SWITCHES


@pytest.fixture
def python(rig):
    return Console(rig)


def test_every_connection_switches_the_speech_processing_off(rig, python):
    array = rig.plug(card=2, direction_deg=217)
    assert python("(usb := ReSpeaker()).refused_settings") == []
    assert [array.parameters[key] for key in SWITCHES] == [0] * len(SWITCHES)
    first = array.requests[0]
    assert (first["index"], first["data"]) == (18, "1b0000000000000001000000")
    assert python("usb.direction_deg(), str(usb.plugged.firmware), usb.plugged.alsa_device()") == [
        217,
        "firmware 3.00, 6 channels at 16000 Hz",
        "hw:2,0",
    ]

    array.unplug()
    with pytest.raises(Raised, match=r"Unplugged: .* 1-1\.2 .*cable"):
        python("usb.direction_deg()")
    python("usb.close()")
    until(lambda: not python("respeaker.plugged_in()"))
    array.plug(card=5)
    assert array.parameters[SWITCHES[0]] == 1
    until(lambda: python("respeaker.plugged_in()"))
    assert python("ReSpeaker().plugged.alsa_device()") == "hw:5,0"
    assert [array.parameters[key] for key in SWITCHES] == [0] * len(SWITCHES)

    # No claim, detach or reset, and no class request, which is what flashing takes.
    assert {sent.get("kind") for sent in array.requests} == {0x40, 0xC0}


def test_a_setting_that_does_not_hold_is_named(rig, python):
    rig.plug(stuck=[(19, 0)])
    assert python("ReSpeaker().refused_settings") == ["AGCONOFF"]


def test_the_ring_gets_its_bytes_in_the_boards_order(rig, python):
    array = rig.plug()
    towards_120_deg = (*DARK[:4], RED, *DARK[5:])
    python(f"(usb := ReSpeaker()).show({towards_120_deg}), usb.close()")
    python(f"ReSpeaker(None, LedLayout(180, clockwise=True)).show({towards_120_deg})")
    ring = [(sent["value"], sent["data"]) for sent in array.requests if sent["index"] == RING]
    assert ring[:3] == [(0x22, "00"), (0x20, "0f"), (6, "00" * 16 + "ff000000" + "00" * 28)]
    assert [frame.index(RED) for frame in array.frames] == [4, 2]


def test_arrays_are_told_apart_by_port(rig, python):
    with pytest.raises(Raised, match="Absent: no ReSpeaker array is plugged in"):
        python("ReSpeaker()")
    rig.plug("1-1.3", card=1, direction_deg=200)
    rig.plug("1-1.2", card=4, direction_deg=45)
    until(lambda: len(python("respeaker.plugged_in()")) == 2)
    for port, expected in {"1-1.2": [45, "hw:4,0"], "1-1.3": [200, "hw:1,0"]}.items():
        python(f"usb := ReSpeaker({port!r})")
        assert python("usb.direction_deg(), usb.plugged.alsa_device()") == expected
    with pytest.raises(Raised, match=r"ports 1-1\.2 and 1-1\.3; give each .* its port"):
        python("ReSpeaker()")
    with pytest.raises(Raised, match=r"no array on USB port 1-1\.4, only on 1-1\.2 and 1-1\.3"):
        python("ReSpeaker('1-1.4')")


def test_a_second_process_is_refused_before_it_sends_anything(rig, python):
    array = rig.plug()
    python("usb := ReSpeaker()")
    sent, second = len(array.requests), Console(rig)
    with pytest.raises(Raised, match="Held: another listenstick process"):
        second("ReSpeaker()")
    assert len(array.requests) == sent
    python.process.stop()
    assert second("ReSpeaker().port") == "1-1.2"


def test_a_timeout_ends_and_frees_the_array(rig, python):
    array = rig.plug()
    array.time_out()
    with pytest.raises(Raised, match=r"NoAnswer: .*does not answer in time.*power supply"):
        python("ReSpeaker()")
    array.time_out(False)
    assert python("ReSpeaker().direction_deg()") == 0


def test_missing_permission_names_the_rule_and_the_group(rig):
    rig.plug().node.chmod(0o444)
    with pytest.raises(Raised, match=r"Forbidden: .*udev rule.*plugdev"):
        Console(rig, privileged=False)("ReSpeaker()")


def test_the_wrong_firmware_or_product_is_named_with_its_remedy(rig, python):
    other = rig.plug("1-1.4", product=0x1A)
    with pytest.raises(Raised, match="XVF3800 is plugged in"):
        python("ReSpeaker()")
    other.unplug()
    v2 = rig.plug("1-1.1", channels=1)
    rig.plug("1-1.2", channels=1, release=0x0400)
    rig.plug("1-1.3", channels=0)
    until(lambda: len(python("respeaker.plugged_in()")) == 3)
    python(f"(usb := ReSpeaker('1-1.1')).show({DARK})")
    assert v2.frames == [DARK]
    with pytest.raises(Raised, match=r"WrongFirmware: .*one-channel.*flash 6_channels_firmware"):
        python("alsa.open_array(usb.plugged)")
    with pytest.raises(Raised, match="MicArrayV3_firmware"):
        python("alsa.open_array(respeaker.find('1-1.2'))")
    with pytest.raises(Raised, match=r"WrongFirmware: .*bootloader"):
        python("ReSpeaker('1-1.3')")
