"""`listenstick demo`: one of two simulated bearings fails while the real monitor listens."""

from listenstick.cli import options


def demo(model_file: options.ModelFile = None, config_file: options.ConfigFile = None) -> None:
    """Watch one of two simulated bearings fail. Needs no hardware."""
    from listenstick.cli import demo_show, settings

    demo_show.play(settings.read_config(config_file, model=model_file))
