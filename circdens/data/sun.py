"""Sun time: a clock on which the sun always rises at 06:00 and sets at 18:00."""

import datetime as dt
from functools import cache

import attrs
import numpy as np
from numpy.typing import ArrayLike

from circdens.arrays import Array
from circdens.data.parsing import as_column, parse
from circdens.data.times import DAY, Stamps, has_only_dates
from circdens.data.units import UNITS
from circdens.errors import InputError

SUN_TIME = attrs.evolve(UNITS["hours"], name="sun time (sunrise 06:00, sunset 18:00)", clock="sun")


def sun_hours(stamps: Stamps, latitude: ArrayLike, longitude: ArrayLike) -> Array:
    """Each day and each night is stretched evenly to twelve hours."""
    from astral import Observer, sun

    if stamps.offsets is None or has_only_dates(stamps):
        raise InputError("Sun time needs times of day with a UTC offset, or their zone as tz=ZONE.")
    instants = stamps.clock - stamps.offsets
    north, east = (_coordinates(*c, len(instants)) for c in [(latitude, 90), (longitude, 180)])

    @cache
    def rise_and_set(day: float, north: float, east: float) -> tuple[float, float]:
        date = dt.date(1970, 1, 1) + dt.timedelta(day)
        place, solar_zone = (
            Observer(north, east),
            dt.timezone(dt.timedelta(minutes=round(east * 4))),
        )
        try:
            rise, fall = (event(place, date, solar_zone) for event in (sun.sunrise, sun.sunset))
        except ValueError:
            raise InputError(
                f"The sun does not both rise and set on {date} at latitude {north:g}, "
                "so there is no sun time. Leave out such days, or use clock time."
            ) from None
        return rise.timestamp(), fall.timestamp()

    present = ~np.isnan(instants + north + east)
    days = np.column_stack([(instants + east * 240) // DAY, north, east])[present]
    distinct, inverse = np.unique(days, axis=0, return_inverse=True)
    events = np.array(
        [
            [moment for shift in (-1, 0, 1) for moment in rise_and_set(day + shift, *place)]
            for day, *place in distinct.tolist()
        ]
    ).reshape(-1, 6)[inverse]
    now, rows = instants[present], np.arange(len(events))
    last = (events <= now[:, None]).sum(axis=1) - 1
    through = (now - events[rows, last]) / (events[rows, last + 1] - events[rows, last])
    hours = np.full(len(instants), np.nan)
    hours[present] = (6 + 12 * (last + through)) % 24
    return hours


def _coordinates(values: ArrayLike, limit: int, rows: int) -> Array:
    name, degrees = "latitude" if limit == 90 else "longitude", parse(as_column(values), None)
    if degrees.shape not in ((1,), (rows,)) or (np.abs(degrees) > limit).any():
        raise InputError(
            f"{name} must be from -{limit} to {limit} degrees: one, or one for each row."
        )
    return np.broadcast_to(degrees, rows)
