from datetime import UTC, datetime

import pytest

from flarewatch.errors import FlarewatchError

MACH = '\n[parameters]\nmach = { column = "m" }'
T = 1_700_000_000


def times(frames):
    return [frame["t"] for frame in frames]


def unix(*parts):
    return int(datetime(*parts, tzinfo=UTC).timestamp())


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def test_a_loose_clock_keeps_every_row_and_its_real_gaps(export):
    clock = [*range(20), 19, *range(20, 30), *range(31, 60), *range(1260, 1300)]
    clock[40] = 77_777
    rows = [(T + second, index) for index, second in enumerate(clock)]
    read = export(table("t,m", rows), 'clock = { timestamp = "t", tolerance_s = 5 }' + MACH)
    assert [t - T for t in times(read)] == [*range(60), *range(1260, 1300)]
    assert [frame["mach"] for frame in read] == list(range(100))


def test_an_exact_clock_sorts_rows_and_drops_copies(export):
    rows = [(T + 5, 3), (T, 1), (T + 1, 2), (T + 1, 2)]
    assert times(export(table("t,mach", rows))) == [T, T + 1, T + 5]


def test_fractions_of_a_second_become_arrays(export):
    rows = [(f"{T + n / 8:.2f}", n, "" if n % 4 else n) for n in range(24) if n != 9]
    read = export(table("t,normal_g,pitch_deg", rows))
    assert times(read) == [T, T + 1, T + 2]
    assert (read[1]["normal_g"], read[1]["pitch_deg"]) == ([8, None, *range(10, 16)], [8, 12])


def test_several_aircraft_come_in_time_order(export):
    read = export(table("tail,t,mach", [("A", T, 1), ("A", T + 2, 2), ("B", T + 1, 3)]))
    assert [(f["tail"], f["mach"]) for f in read] == [("A", 1), ("B", 3), ("A", 2)]


@pytest.mark.parametrize(
    ("name", "options", "year"),
    [("a.csv", {}, 1972), ("20141231.csv", {}, 2014), ("20141231.csv", {"year": 2019}, 2019)],
)
def test_a_missing_year_has_a_default_and_rolls_over(export, name, options, year):
    text = table("mo,d,gmt,m", [(12, 31, "23:59:59", 1), (1, 1, " 0: 0: 0", 1)])
    layout = 'clock = { month = "mo", day = "d", time = "gmt" }' + MACH
    new_year = unix(year + 1, 1, 1)
    assert times(export(text, layout, name=name, **options)) == [new_year - 1, new_year]


@pytest.mark.parametrize("lag_s", [-63, -1, 0, 1, 20, 63])
@pytest.mark.parametrize("first_s", [-100, 5])
@pytest.mark.parametrize("clock", ['date = "d", time = "h"', 'timestamp = "dh"'])
def test_a_date_that_is_seldom_sampled_turns_at_midnight(export, lag_s, first_s, clock):
    seconds = [unix(2027, 1, 1) + second for second in range(first_s, 100)]
    days = [f"{datetime.fromtimestamp(t - lag_s, UTC):%Y-%m-%d}" for t in seconds]
    hours = [f"{datetime.fromtimestamp(t, UTC):%H:%M:%S}" for t in seconds]
    rows = [(day, hour, f"{day} {hour}", 0.5) for day, hour in zip(days, hours, strict=True)]
    assert times(export(table("d,h,dh,m", rows), f"clock = {{ {clock} }}" + MACH)) == seconds


def test_rows_that_differ_at_one_time_are_all_kept_in_the_order_recorded(export):
    clock = [*range(20), 19, *range(20, 30), *range(24, 40)]
    read = export(table("t,mach", [(T + second, index) for index, second in enumerate(clock)]))
    assert [(f["t"] - T, f["mach"]) for f in read] == [(s, n) for n, s in enumerate(clock)]


def test_a_time_of_day_takes_its_date_from_the_start(export):
    text = table("gmt,m", [(235959, 1), (0, 1)])
    layout = 'clock = { time = "gmt", time_format = "hhmmss" }' + MACH
    midnight = unix(2024, 3, 2)
    assert times(export(text, layout, start=unix(2024, 3, 1))) == [midnight - 1, midnight]
    with pytest.raises(FlarewatchError, match="time_format"):
        export(text, 'clock = { time = "gmt" }' + MACH)


def test_a_layout_settles_an_ambiguous_local_date(export):
    layout = 'clock = { timestamp = "t", date_format = "%d/%m/%Y", utc_offset_h = 8 }' + MACH
    assert times(export("t,m\n03/04/2024 08:00:00,1", layout)) == [unix(2024, 4, 3)]


def test_a_spreadsheets_date_that_several_rows_share_is_still_a_date(export):
    rows = [(25_569 + (T + n // 4) / 86_400, n) for n in range(80)]
    layout = 'rows_per_second = 4\nclock = { timestamp = "t", tolerance_s = 5 }' + MACH
    assert times(export(table("t,m", rows), layout)) == list(range(T, T + 20))


def test_milliseconds_cannot_pass_for_seconds(export):
    with pytest.raises(FlarewatchError, match="milliseconds"):
        export(table("t,mach", [(T * 1000, 1)]))


def test_files_with_no_tail_or_clock_do_not_collide(export):
    one, other = (export(f"mach,cas_kt\n0.5,{speed}\n")[0] for speed in (250, 251))
    assert one["tail"] != other["tail"]
    assert abs(one["t"] - other["t"]) > 86_400
    assert export("MACH;CAS_KT\n0,50;250\n")[0] == one
    given = export("mach,cas_kt\n0.5,250\n", tail="N1", start=datetime(2024, 1, 1, tzinfo=UTC))
    assert (given[0]["tail"], given[0]["t"]) == ("N1", unix(2024, 1, 1))
