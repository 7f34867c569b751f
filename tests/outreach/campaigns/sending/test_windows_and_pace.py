import random
from datetime import date, datetime, timedelta

import pytest
from pydantic import ValidationError

from outreach.campaigns.content.schedule import DAYS, Schedule
from outreach.campaigns.preflight.forecast import last_mail_day
from outreach.campaigns.sending.mailbox_limits import Pace

at = datetime.fromisoformat
MONDAY = at("2030-01-07T00:00Z")


def test_the_default_window_is_office_hours_where_the_contact_is():
    schedule = Schedule(timezone="Europe/Berlin")
    assert schedule.is_open(at("2030-01-07T07:00Z"))
    assert not schedule.is_open(at("2030-01-07T06:59Z"))
    assert not schedule.is_open(at("2030-01-07T17:00Z"))
    assert not schedule.is_open(at("2030-01-06T12:00Z"))
    assert schedule.is_open(at("2030-01-06T23:00Z"), "Asia/Tokyo")


@pytest.mark.parametrize(
    ("start", "end", "now", "closes"),
    [
        ("08:00", "24:00", "2030-01-07T22:59:30Z", "2030-01-07T23:00Z"),
        # 02:30 does not exist on this night: the clocks jump over it at 01:00 UTC.
        ("01:00", "02:30", "2030-03-31T00:10Z", "2030-03-31T01:00Z"),
        ("01:00", "05:00", "2030-03-31T00:10Z", "2030-03-31T03:00Z"),
        # And on this one it comes twice.
        ("01:00", "02:30", "2030-10-27T00:10Z", "2030-10-27T00:30Z"),
        ("01:00", "02:30", "2030-10-27T01:10Z", "2030-10-27T01:30Z"),
        ("02:30", "05:00", "2030-10-27T00:40Z", "2030-10-27T01:00Z"),
    ],
)
def test_a_window_closes_by_the_wall_clock(start, end, now, closes):
    schedule = Schedule(timezone="Europe/Berlin", days=list(DAYS), start=start, end=end)
    assert schedule.open_until(at(now)) == at(closes)


@pytest.mark.parametrize(
    "wrong",
    [{"timezone": "Mars/Base"}, {"days": []}, {"start": "18:00"}, {"end": "24:01"}, {"end": "9"}],
)
def test_an_impossible_schedule_is_refused(wrong):
    with pytest.raises(ValidationError):
        Schedule(**wrong)


def test_a_window_across_midnight_belongs_to_the_day_on_which_it_starts():
    schedule = Schedule(timezone="UTC", days=["mon"], start="22:00", end="02:00")
    hours = [h for h in range(7 * 24) if schedule.is_open(MONDAY + timedelta(hours=h))]
    assert hours == [22, 23, 24, 25]
    assert schedule.open_until(at("2030-01-07T23:00Z")) == at("2030-01-08T02:00Z")
    assert schedule.length == timedelta(hours=4)
    assert schedule.left_today(at("2030-01-07T23:00Z")) == timedelta(hours=3)


def test_a_new_mailbox_starts_at_ten_and_gains_five_a_day():
    pace = Pace(22, timedelta(), ramp_from=MONDAY)
    assert [pace.cap(MONDAY + timedelta(hours=h)) for h in (0, 23, 24, 48, 72)] == [
        10,
        10,
        15,
        20,
        22,
    ]


def test_jitter_varies_the_gap_and_never_shortens_it():
    pace = Pace(50, timedelta(seconds=600), None)
    sent = [MONDAY + timedelta(minutes=n) for n in range(100)]
    gaps = {(pace.rested_at(moment) - moment).total_seconds() for moment in sent}
    assert len(gaps) == 100
    assert 600 <= min(gaps) < max(gaps) < 780


@pytest.mark.parametrize(
    ("leads", "waits", "pace", "limit", "expected"),
    [
        (100, [0], Pace(50, timedelta(), None), None, date(2030, 1, 8)),
        (100, [0], Pace(50, timedelta(), None), 10, date(2030, 1, 18)),
        (45, [0], Pace(50, timedelta(), MONDAY), None, date(2030, 1, 9)),
        (10, [0], Pace(50, timedelta(hours=2), None), None, date(2030, 1, 8)),
        (10, [0, 5, 0], Pace(50, timedelta(), None), None, date(2030, 1, 14)),
        (1_000_000, [0], Pace(50, timedelta(), None), None, None),
    ],
)
def test_the_forecast_follows_caps_ramp_gaps_waits_and_weekends(
    leads, waits, pace, limit, expected
):
    assert expected == last_mail_day(
        due={(0, MONDAY.date()): leads},
        waits=waits,
        schedule=Schedule(timezone="UTC"),
        paces=[pace],
        daily_limit=limit,
        now=MONDAY,
    )


@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("Europe/Berlin", "2030-03-31T01:00Z"),
        ("Europe/Berlin", "2030-10-27T01:00Z"),
        ("America/Santiago", "2030-04-07T03:00Z"),
        ("Australia/Lord_Howe", "2030-10-05T15:30Z"),
    ],
)
def test_a_window_closes_at_its_first_closed_minute_around_a_clock_change(zone, change):
    rng, minute = random.Random(change), timedelta(minutes=1)
    for _ in range(100):
        start, end = rng.sample(["00:00", "01:30", "02:15", "02:30", "03:00", "23:30"], 2)
        days, end = rng.sample(DAYS, 6), "24:00" if end == "00:00" else end
        schedule = Schedule(days=days, start=start, end=end, timezone=zone)
        closes = began = at(change) + rng.randint(-1500, 120) * minute
        while closes < began + timedelta(days=1) and schedule.is_open(closes):
            closes += minute
        assert schedule.open_until(began) == closes
