"""A tool: the model calls it when a member asks what time it is somewhere."""

from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

from kibitz import Notice, tool


@tool
def local_time(zone: str) -> str:
    """The date and time in a time zone.

    Args:
        zone: An IANA name, such as Asia/Tokyo
    """
    if zone not in available_timezones():
        raise Notice(f"There is no time zone named {zone}.")
    return f"{datetime.now(ZoneInfo(zone)):%A %Y-%m-%d %H:%M (UTC%z)}"
