"""A whole monitor with its page, on the simulated machine and in a folder that is thrown away."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import tomlkit
from flask import Blueprint
from flask.typing import ResponseReturnValue

from listenstick.config import Config, load_config
from listenstick.config.outputs import PageConfig
from listenstick.monitor.demo import BEARINGS, SimulatedMachine
from listenstick.monitor.outputs import page_url
from listenstick.monitor.service import Service, serve
from listenstick.monitor.watch import Show
from listenstick.system.password import new_password
from listenstick.web.app import typed
from listenstick.web.device import monitors_page
from listenstick.web.server import PageServer, on_a_free_port


def serve_demo(given: Config, show: Show, tell: Callable[[str, str], None]) -> None:
    """Under the `given` model, alarm times, page and notifications. `tell` gets the login."""
    password, password_hash = new_password()
    page = msgspec.structs.replace(
        given.page or on_a_free_port(PageConfig()), password_hash=password_hash
    )
    machine = SimulatedMachine()
    with TemporaryDirectory(prefix="listenstick-demo-") as folder:
        config = Config(
            machine="Simulated motor",
            model=given.model,
            state_dir=Path(folder, "state"),
            bearings=BEARINGS,
            alarm=given.alarm,
            page=page,
            notify=given.notify,
        )
        (path := Path(folder, "config.toml")).write_text(_as_toml(config))
        tell(page_url(page), password)
        made = partial(_page, machine=machine, config_file=path)
        serve(load_config(path), show, page=made, simulated=machine.stream)


def _page(service: Service, *, machine: SimulatedMachine, config_file: Path) -> PageServer:
    views = Blueprint("demo", __name__)

    @views.post("/demo")
    def change() -> ResponseReturnValue:
        machine.damaged = typed("damaged") == "yes"
        if machine.damaged:
            return {"done": "The drive end's inner race is breaking up. Give it half a minute."}
        return {"done": "The drive end has a new bearing. Record that on its card."}

    views.app_context_processor(lambda: {"demo": True})
    return monitors_page(service, views, config_file=config_file)


def _as_toml(config: Config) -> str:
    def given(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: given(each) for key, each in value.items() if each not in (None, ())}
        return [*map(given, value)] if isinstance(value, tuple) else value

    return tomlkit.dumps(given(msgspec.to_builtins(config, enc_hook=os.path.abspath)))
