import pytest

from listenstick.errors import InputError, needs_extra


def test_a_missing_package_is_named_with_its_extra():
    with pytest.raises(InputError) as caught, needs_extra("lab", otherwise="do without"):
        import no_such_package.part  # noqa: F401
    assert (
        str(caught.value) == "no_such_package is missing; install listenstick[lab], or do without"
    )
