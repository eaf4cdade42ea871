"""The page of a live monitor, and that of a replay, which only shows."""

from collections.abc import Callable, Sequence
from pathlib import Path

from flask import Blueprint

from listenstick.config import BearingConfig
from listenstick.config.outputs import PageConfig
from listenstick.monitor.service import Service
from listenstick.monitor.status import Snapshot
from listenstick.system import backup
from listenstick.system.settings import Settings
from listenstick.web.aiming import aiming_views
from listenstick.web.alarms import alarm_views
from listenstick.web.app import new_app
from listenstick.web.evidence import evidence_views
from listenstick.web.facts import fact_views
from listenstick.web.login import Login
from listenstick.web.server import PageServer
from listenstick.web.sound import sound_views
from listenstick.web.status import status_views
from listenstick.web.steps import step_views
from listenstick.web.tools import tool_views

_LINKS = {"./": "Status", "setup": "Set up", "tools": "Tools"}


def replays_page(
    config: PageConfig, snapshot: Callable[[], Snapshot], *, bearings: Sequence[BearingConfig]
) -> PageServer:
    app = new_app(config)
    Login(app, config, possible=False)
    for views in (status_views, evidence_views):
        app.register_blueprint(views(snapshot, lambda: bearings))
    return PageServer(config, app, lambda cookies: 0)


def monitors_page(service: Service, *more: Blueprint, config_file: Path | None) -> PageServer:
    config = service.config.page
    assert config
    app, settings = new_app(config), Settings(service, config_file)
    login = Login(app, config, possible=True)
    app.context_processor(lambda: {"live": True, "links": _LINKS, "running": service.config})
    for views in (
        status_views(service.snapshot, lambda: service.config.bearings),
        evidence_views(service.snapshot, lambda: service.config.bearings, service),
        alarm_views(service),
        sound_views(service),
        step_views(service, settings),
        fact_views(service, settings),
        aiming_views(service, settings),
        tool_views(service, settings),
        *more,
    ):
        app.register_blueprint(views)
    return PageServer(config, app, lambda cookies: backup.MOST_BYTES * login.knows(cookies))
