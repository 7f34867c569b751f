"""A campaign's sending window: days and hours in local time."""

from datetime import UTC, date, datetime, timedelta
from typing import Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from outreach.accounts.time_zones import clean_zone
from outreach.errors import Invalid

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)
_CLOCK = r"^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$"


class Schedule(BaseModel):
    """The sending window. It applies in each contact's own time zone, when they have one."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    timezone: str = Field(
        default="",
        description="IANA zone for contacts without one. Defaults to the workspace's.",
    )
    days: list[Day] = Field(default=list(DAYS[:5]), min_length=1)
    start: str = Field(default="08:00", pattern=_CLOCK, description="HH:MM")
    end: str = Field(
        default="18:00",
        pattern=_CLOCK,
        description="HH:MM; 24:00 is midnight. Before `start`, it is on the next day.",
    )

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            return name and clean_zone(name)
        except Invalid as error:
            raise ValueError(f"This is not a time zone. {error.fix}") from None

    @field_validator("days")
    @classmethod
    def _in_week_order(cls, days: list[Day]) -> list[Day]:
        return [day for day in DAYS if day in days]

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if self.start in (self.end, "24:00"):
            raise ValueError("The window is empty. For the whole day, give 00:00 to 24:00.")
        return self

    def __str__(self) -> str:
        days = ", ".join(day.title() for day in self.days)
        end = f"{self.end} the next day" if self.crosses_midnight else self.end
        return f"{days}, {self.start} to {end} ({self.timezone})"

    @property
    def crosses_midnight(self) -> bool:
        """If so, a window belongs to the day on which it starts."""
        return self.end < self.start

    @property
    def length(self) -> timedelta:
        overnight = timedelta(days=self.crosses_midnight)
        return overnight + _since_midnight(self.end) - _since_midnight(self.start)

    def local(self, moment: datetime, zone: str = "") -> datetime:
        return moment.astimezone(ZoneInfo(zone or self.timezone))

    def sends_on(self, day: date) -> bool:
        return DAYS[day.weekday()] in self.days

    def is_open(self, moment: datetime, zone: str = "") -> bool:
        local = self.local(moment, zone)
        clock = f"{local.hour:02}:{local.minute:02}"
        if not self.crosses_midnight:
            return self.sends_on(local) and self.start <= clock < self.end
        if clock < self.end:
            return self.sends_on(local - timedelta(days=1))
        return self.sends_on(local) and self.start <= clock

    def open_until(self, now: datetime, zone: str = "") -> datetime:
        """Return when the currently open window closes, looking at most a day ahead."""
        moment = now.astimezone(UTC).replace(second=0, microsecond=0)
        horizon, end = moment + timedelta(days=1), _since_midnight(self.end)
        while moment < horizon and self.is_open(moment, zone):
            # An open window can close only at its end or at midnight.
            local = self.local(moment, zone)
            gone = timedelta(hours=local.hour, minutes=local.minute)
            ahead = (end if gone < end else timedelta(days=1)) - gone
            # A daylight saving change can skip or repeat that time, so approach one by the minute.
            is_steady = self.local(moment + ahead, zone).utcoffset() == local.utcoffset()
            moment += ahead if is_steady else timedelta(minutes=1)
        return min(moment, horizon)

    def left_today(self, now: datetime) -> timedelta:
        """Return how much of today's window is left, in the campaign's time zone."""
        clock = max(f"{self.local(now):%H:%M}", self.start)
        gone = _since_midnight(clock) - _since_midnight(self.start)
        return max(self.length - gone, timedelta())


ALL_HOURS = Schedule(days=list(DAYS), start="00:00", end="24:00")


def _since_midnight(clock: str) -> timedelta:
    return timedelta(hours=int(clock[:2]), minutes=int(clock[3:]))
