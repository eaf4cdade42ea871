"""`listenstick demo`: one of two simulated bearings fails while the real monitor listens."""

from listenstick.cli import options


def demo(model_file: options.ModelFile = None, config_file: options.ConfigFile = None) -> None:
    """Watch one of two simulated bearings fail. Needs no hardware."""
    from listenstick.cli import demo_show
    from listenstick.config.flags import read_config

    demo_show.play(read_config(config_file, model=model_file))
