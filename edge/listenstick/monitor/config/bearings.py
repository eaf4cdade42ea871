"""The config's [[bearing]] table."""

from typing import Annotated

from msgspec import Meta

from listenstick.diagnosis import catalogue
from listenstick.diagnosis.bearing import Bearing, checked_geometry, checked_orders, checked_rpm
from listenstick.diagnosis.suspects import estimate_from, likeliest_orders
from listenstick.errors import InputError
from listenstick.monitor.config.table import Name, Table

_WIDEST_RANGE = 12


class BearingConfig(Table, frozen=True, kw_only=True):
    """One bearing as the user described it, in the file or in flags."""

    name: Name = "bearing"
    rpm: float | tuple[float, float] | None = None  # one speed, or a drive's range
    designation: int | str | None = None
    geometry: tuple[float, ...] | None = None
    orders: tuple[float, ...] | None = None
    ratio: Annotated[float, Meta(gt=0)] = 1.0  # this shaft's turns for each that `rpm` counts
    # Azimuth, or azimuth and elevation, in degrees; by array name where there are several.
    direction: float | tuple[float, float] | dict[str, float | tuple[float, float]] | None = None

    def resolve(self) -> Bearing:
        """The bearing that the diagnosis takes, or an InputError."""
        if sum(x is not None for x in (self.designation, self.geometry, self.orders)) > 1:
            raise InputError(
                "the bearing is described twice; give only one of its designation, "
                "its geometry and its orders"
            )
        orders, estimate = None, estimate_from(str(self.designation))
        if estimate is not None:
            orders = likeliest_orders(estimate)
        elif self.designation is not None:
            orders = catalogue.look_up(str(self.designation)).orders
        elif self.geometry is not None:
            _count(self.geometry, (3, 4), "the geometry", "N,d,D or N,d,D,angle")
            orders = checked_geometry(*self.geometry)
        elif self.orders is not None:
            _count(self.orders, (4,), "the list of orders", "BPFO,BPFI,BSF,FTF")
            orders = checked_orders(*self.orders)
        rpm, top_rpm = self._speeds()
        return Bearing(self.name, rpm, orders, top_rpm, estimate)

    def _speeds(self) -> tuple[float | None, float | None]:
        if self.rpm is None:
            return None, None
        if not isinstance(self.rpm, tuple):
            return checked_rpm(self.rpm * self.ratio), None
        low, high = sorted(checked_rpm(rpm * self.ratio) for rpm in self.rpm)
        if high > _WIDEST_RANGE * low:
            raise InputError(
                f"a range from {low:g} to {high:g} rpm is too wide to search; give the speeds at "
                f"which the machine works, the top at most {_WIDEST_RANGE} times the bottom"
            )
        return low, high if high > low else None


def _count(numbers: tuple[float, ...], allowed: tuple[int, ...], what: str, form: str) -> None:
    if len(numbers) not in allowed:
        raise InputError(f"{what} has {len(numbers)} numbers; give {form}, with decimal points")
