import pytest

from listenstick.config import load_config
from listenstick.errors import InputError


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "config.toml").write_text(text)
        return load_config(tmp_path / "config.toml")

    return load


def test_outputs_are_off_until_configured_and_then_on_loopback(load):
    config = load("")
    assert (config.mqtt, config.modbus, config.page) == (None, None, None)
    config = load("[modbus]\n[page]")
    assert config.modbus.listen == config.page.listen == "127.0.0.1"


@pytest.mark.parametrize(
    ("keys", "encrypted", "port"),
    [
        ("", False, 1883),
        ("tls = true", True, 8883),
        ("port = 8883", True, 8883),
        ("ca_file = 'ca.pem'", True, 8883),
        ("tls = false\nusername = 'pi'\npassword = 's3cret'", False, 1883),
    ],
)
def test_tls_and_the_port_follow_each_other(load, keys, encrypted, port):
    mqtt = load(f"[mqtt]\nhost = 'broker.example'\n{keys}").mqtt
    assert (mqtt.encrypted, mqtt.broker_port) == (encrypted, port)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[mqtt]\nhost = 'a.example'\nusername = 'pi'\npassword = 's3cret'", "unencrypted"),
        ("[mqtt]\nhost = 'mqtt://pi:s3cret@a.example'", "leave out mqtt://"),
        ("[mqtt]\nhost = 'a.example:1883'", "leave out mqtt://, the port"),
        ("[mqtt]\nhost = '::1'\npassword = 's3cret'", "without a username"),
        ("[mqtt]\nhost = '::1'\npasword = 's3cret'", "did you mean 'password'"),
        ("[mqtt]\nhost = '::1'\npassword = s3cret", "in quotes"),
        ("[mqtt]\nhost = '::1'\ntopic = 'plant/#'", "cannot be published under"),
        ("[mqtt]\nhost = '::1'\ntls = false\nca_file = 'ca.pem'", "tls is false"),
        ("[mqtt]\nport = 1883", "host"),
        ("[modbus]\nport = 70000", "port"),
        ("[modbus]\nlisten = 'eth0'", "not an IP address"),
        ("[page]\nlisten = '0.0.0.0:80'", "not an IP address"),
        ("[page]\nnames = ['http://pump']", "not a host name"),
    ],
)
def test_a_slip_is_named_and_the_password_is_not(load, text, words):
    with pytest.raises(InputError, match=words) as caught:
        load(text)
    assert "s3cret" not in str(caught.value)
