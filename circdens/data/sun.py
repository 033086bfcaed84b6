"""Sun time: a clock on which the sun always rises at 06:00 and sets at 18:00.

The sun's place comes from the Astronomical Almanac's short formulas, which are good to a hundredth
of a degree from 1950 to 2050.
"""

import attrs
import numpy as np
from numpy.typing import ArrayLike

from circdens.arrays import Array, centred
from circdens.data.parsing import parse
from circdens.data.stamps import DAY
from circdens.data.times import Stamps, has_only_dates
from circdens.data.units import UNITS
from circdens.errors import BadValueError, InputError

SUN_TIME = attrs.evolve(UNITS["hours"], name="sun time (sunrise 06:00, sunset 18:00)", clock="sun")
_HORIZON = np.radians(-0.833)  # for refraction and the sun's radius
_DAYS_TO_2000 = 10_957.5
_FAR_FROM_ZONE, _WITHIN_ZONE = 75, 45  # degrees of longitude


def _sun(days: Array) -> tuple[Array, Array]:
    """Its declination in radians, and how many days it runs ahead of the mean sun."""
    days = days - _DAYS_TO_2000
    mean, anomaly = np.radians(280.460 + 0.9856474 * days), np.radians(357.528 + 0.9856003 * days)
    longitude = mean + np.radians(1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly))
    tilt = np.radians(23.439 - 4e-7 * days)
    ascension = np.arctan2(np.cos(tilt) * np.sin(longitude), np.cos(longitude))
    return np.arcsin(np.sin(tilt) * np.sin(longitude)), centred(mean - ascension) / (2 * np.pi)


def sun_event(day: Array, side: Array | int, north: Array, east: Array) -> Array:
    """Sunrise (side -1) or sunset (1) of a local day, in days since 1970 UTC; NaN if none."""
    noon, latitude = day + 0.5 - east / 360, np.radians(north)
    moment = noon + side / 4
    for _ in range(3):
        declination, ahead = _sun(moment)
        height = np.sin(_HORIZON) - np.sin(latitude) * np.sin(declination)
        cosine = height / (np.cos(latitude) * np.cos(declination))
        moment = noon - ahead + side * np.arccos(cosine.clip(-1, 1)) / (2 * np.pi)
    return np.where(np.abs(cosine) > 1, np.nan, moment)


def sun_hours(stamps: Stamps, latitude: ArrayLike, longitude: ArrayLike) -> Array:
    """Each day and each night is stretched evenly to twelve hours."""
    if stamps.offsets is None or has_only_dates(stamps):
        raise InputError("Sun time needs times of day with a UTC offset, or their zone as tz=ZONE.")
    now = (stamps.clock - stamps.offsets) / DAY
    north = _coordinates("latitude", latitude, 90, len(now))
    east = _coordinates("longitude", longitude, 180, len(now))
    if "/" in stamps.zone_name or stamps.zone_name == "local":
        _check_longitude(stamps.offsets, east)
    day = np.floor(now + east / 360 + _sun(now)[1])
    rise, fall = (sun_event(day, side, north, east) for side in (-1, 1))
    late = (now >= fall) * 1 - (now < rise)
    beyond = sun_event(day + late, np.where(late > 0, -1, 1), north, east)
    start = np.choose(late + 1, [beyond, rise, fall])
    end = np.choose(late + 1, [rise, fall, beyond])
    if (is_polar := np.isnan(start + end) & ~np.isnan(now + north + east)).any():
        row = int(is_polar.argmax())
        raise BadValueError(
            np.datetime64(int(stamps.clock[row]), "s"),
            row,
            f"has no sun time, as the sun does not both rise and set then at latitude "
            f"{north[row]:g}. Leave out such days, or use clock time",
        )
    return np.asarray((6 + 12 * (late + (now - start) / (end - start))) % 24)


def _check_longitude(offsets: Array, east: Array) -> None:
    """A place far from its clock's meridian, and near it with the other sign, has lost its sign."""
    meridians = offsets / 240
    gaps, mirrored = (np.abs(centred(meridians - sign * east, 360)) for sign in (1, -1))
    if (is_lost := (gaps > _FAR_FROM_ZONE) & (mirrored < _WITHIN_ZONE)).any():
        row = int(is_lost.argmax())
        hours, minutes = divmod(abs(round(offsets[row] / 60)), 60)
        fixed = f"{'-' if meridians[row] < 0 else '+'}{hours:02}:{minutes:02}"
        raise InputError(
            f"The longitude {east[row]:g} is far from the stamps' time zone. West of Greenwich is "
            f"negative: should it be {-east[row]:g}? If the clock was set for another place, "
            f'give tz="{fixed}".'
        )


def _coordinates(name: str, values: ArrayLike, limit: int, rows: int) -> Array:
    degrees = parse(values)
    if degrees.shape not in ((1,), (rows,)) or (np.abs(degrees) > limit).any():
        raise InputError(
            f"{name} must be from -{limit} to {limit} degrees: one, or one for each row."
        )
    return np.broadcast_to(degrees, rows)
