"""The config's [[bearing]] table."""

from listenstick.diagnosis import catalogue
from listenstick.diagnosis.bearing import Bearing, checked_geometry, checked_orders, checked_rpm
from listenstick.errors import InputError
from listenstick.monitor.config.table import Name, Table


class BearingConfig(Table, frozen=True, kw_only=True):
    """One bearing as the user described it, in the file or in flags."""

    name: Name = "bearing"
    rpm: float | None = None
    designation: int | str | None = None
    geometry: tuple[float, ...] | None = None
    orders: tuple[float, ...] | None = None
    ratio: float = 1.0  # turns of this bearing's shaft for each turn that `rpm` counts
    # Azimuth, or azimuth and elevation, in degrees; by array name where there are several.
    direction: float | tuple[float, float] | dict[str, float | tuple[float, float]] | None = None

    def resolve(self) -> Bearing:
        """The bearing that the diagnosis takes, or an InputError."""
        if sum(x is not None for x in (self.designation, self.geometry, self.orders)) > 1:
            raise InputError(
                "the bearing is described twice; give only one of its designation, "
                "its geometry and its orders"
            )
        orders = None
        if self.designation is not None:
            orders = catalogue.look_up(str(self.designation)).orders
        elif self.geometry is not None:
            _count(self.geometry, (3, 4), "the geometry", "N,d,D or N,d,D,angle")
            orders = checked_geometry(*self.geometry)
        elif self.orders is not None:
            _count(self.orders, (4,), "the list of orders", "BPFO,BPFI,BSF,FTF")
            orders = checked_orders(*self.orders)
        rpm = None if self.rpm is None else checked_rpm(self.rpm * self.ratio)
        return Bearing(self.name, rpm, orders)


def _count(numbers: tuple[float, ...], allowed: tuple[int, ...], what: str, form: str) -> None:
    if len(numbers) not in allowed:
        raise InputError(f"{what} has {len(numbers)} numbers; give {form}, with decimal points")
