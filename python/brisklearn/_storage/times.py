"""Dates, times and their zones, taken apart and put together."""

import datetime as dt
from typing import Any

from brisklearn._storage.errors import Unreadable, Unstorable


def parts_of(moment: Any) -> dict[str, Any]:
    if moment != moment or getattr(moment, "nanosecond", 0):
        raise Unstorable(f"{moment!r} does not fit a datetime. Use numpy.datetime64.")
    zone = getattr(moment, "tzinfo", None)
    return {"iso": moment.isoformat()} | ({} if zone is None else {"zone": zone})


def time_from(iso: str, zone: dt.tzinfo | None = None) -> dt.time:
    time = dt.time.fromisoformat(iso)
    return time if zone is None else time.replace(tzinfo=zone)


def datetime_from(iso: str, zone: dt.tzinfo | None = None) -> dt.datetime:
    moment = dt.datetime.fromisoformat(iso)
    if zone is None:
        return moment
    # The offset tells which of two equal clock times is meant, when the clocks go back.
    zoned = moment.replace(tzinfo=zone)
    return zoned if zoned.utcoffset() == moment.utcoffset() else moment.astimezone(zone)


def zone_parts(zone: dt.tzinfo) -> dict[str, Any]:
    # zoneinfo and pytz keep the name under these two attributes.
    if key := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return {"name": key}
    if (offset := zone.utcoffset(None)) is None:
        raise Unstorable(f"the time zone {zone!r:.60} tells no name. Use zoneinfo.ZoneInfo.")
    return {"name": zone.tzname(None), "offset": offset}


def zone_from(name: str | None, offset: dt.timedelta | None = None) -> dt.tzinfo:
    import zoneinfo

    if offset is not None:
        unnamed = dt.timezone(offset)
        return unnamed if name in (None, unnamed.tzname(None)) else dt.timezone(offset, str(name))
    try:
        return zoneinfo.ZoneInfo(str(name))
    except (zoneinfo.ZoneInfoNotFoundError, OSError):
        raise Unreadable(f"the time zone {name!r:.60} is unknown here; install tzdata.") from None
