"""`listenstick demo`: one of two simulated bearings fails while the real monitor listens."""

from typing import Annotated

from typer import Option

from listenstick.cli import options
from listenstick.cli.program import say


def demo(
    page: Annotated[
        bool, Option("--page", help="Run it live with its page, until Ctrl-C.")
    ] = False,
    model_file: options.ModelFile = None,
    config_file: options.ConfigFile = None,
) -> None:
    """Watch one of two simulated bearings fail. Needs no hardware."""
    from listenstick.config.flags import read_config

    config = read_config(config_file, model=model_file)
    if page:
        from listenstick.cli.monitor_runs import printing
        from listenstick.web.demo import serve_demo

        serve_demo(config, printing(as_json=False, news_only=True), _tell)
    else:
        from listenstick.cli import demo_show

        demo_show.play(config)


def _tell(url: str, password: str) -> None:
    say(f"A simulated motor and its monitor: {url}")
    say(f"Password: {password}")
    say("Log in to damage a bearing, hear it and replace it. Ctrl-C ends it, and nothing is kept.")
