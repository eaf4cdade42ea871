"""The rig's own pins, on which the monitor's tests rely."""

from rig import until
from rig.console import Console


def test_outputs_are_seen_and_inputs_driven_from_outside(rig):
    python = Console(rig, inputs={27: False})
    python("(gpio := __import__('gpiozero')), (led := gpio.LED(17)), (button := gpio.Button(27))")
    assert python.process.pin(17) is False
    assert python("button.is_pressed")
    python("setattr(button, 'when_released', led.on)")
    python.process.drive(27, True)
    until(lambda: python.process.pin(17))
    python("led.close()")
    assert [level for _, level in python.process.pin_changes(17)] == [False, True, None]
