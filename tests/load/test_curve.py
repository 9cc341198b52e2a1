"""Curves as people save them, and clock times."""

import datetime as dt

import pytest
from pytest import approx

from slsrt.core.errors import SlsrtError
from slsrt.core.units import MB
from slsrt.load.clock import Clock
from slsrt.load.curve.file import CurveSettings, read_curve
from tests.load.scenarios import load_test_of, simulated

TIMES = ("2025-11-11 23:55", "2025-11-12 00:00", "2025-11-12 00:05")
RATES = ("0.5", "2.25", "1")
POINTS = [(0, 0.5 * MB), (300, 2.25 * MB), (600, MB)]


def table(times=TIMES, rates=RATES, header="time,MB/s", mark=","):
    return "\n".join([header, *map(mark.join, zip(times, rates, strict=True)), ""])


def read(folder, text, **settings):
    (path := folder / "day.csv").write_text(text, settings.get("encoding", "utf-8"))
    return read_curve(CurveSettings(file=path, **settings))


@pytest.mark.parametrize(
    "text",
    [
        table(),
        table(TIMES[::-1], RATES[::-1]),
        "Traffic on the day\n\n" + table(header="Time,Ingest (MB/s)"),
        '\ufeffsep=,\r\n"Time","sum(rate(in[5m]))"\r\n'
        + table(rates=("512 KiB/s", "2.25 MiB/s", "1 MiB/s"), header=""),
        table(rates=("0,5", "2,25", "1"), header="Zeit;MB/s", mark=";"),
        table(rates=('"524,288"', '"2,359,296"', '"1,048,576"'), header="time,bytes_per_second"),
        table(rates=("30", "135", "60"), header="time,MB/min"),
        table(("11/11/2025 11:55 PM", "11/12/2025 12:00 AM", "11/12/2025 12:05 AM")),
        table(("11.11.2025 23:55", "12.11.2025 00:00", "12.11.2025 00:05")),
        table(("2025/11/11 23:55", "2025/11/12 0:00", "2025/11/12 0:05")),
        table([f"{time.replace(' ', 'T')}:00+08:00" for time in TIMES]),
        table([time.replace(" ", ",") for time in TIMES], header="Date,Time,MB/s"),
        table(("1762905300000", "1762905600000", "1762905900000")),
        table(("45972.996528", "45973", "45973.003472")),
    ],
)
def test_every_way_to_save_a_curve_gives_the_same_one(tmp_path, text):
    curve = read(tmp_path, text)
    assert curve.points == POINTS
    assert curve.start == Clock(86100, dt.date(2025, 11, 11))


@pytest.mark.parametrize(
    ("header", "least", "thousand"),
    [("Time,in", "0.5 MB/s", 1000), ("time,in", "500 kB/s", 1000), ("time,in", "0.5 MB/s", 1024)],
)
def test_grafanas_units_count_in_thousands(tmp_path, header, least, thousand):
    curve = read(tmp_path, table(rates=(least, "2 MB/s", "1 GB/s"), header=header))
    assert [rate for _, rate in curve.points] == [thousand**2 / 2, 2 * thousand**2, thousand**3]


@pytest.mark.parametrize(
    ("times", "rates", "start"),
    [
        (("23:55", "0:00", "0:05"), RATES, Clock(86100)),
        (("0:05", "0:00", "23:55"), RATES[::-1], Clock(86100)),
        ([f"01/02/2025 00:{minute}" for minute in (10, 15, 20)], RATES, Clock(600)),
        (("0", "300", "600"), RATES, None),
        (("0s", "5min", "10min"), RATES, None),
    ],
)
def test_times_without_a_sure_date_are_given_none(tmp_path, times, rates, start):
    curve = read(tmp_path, table(times, rates))
    assert (curve.points, curve.start) == (POINTS, start)


def test_series_are_added_up_and_a_gap_is_pointed_out(tmp_path):
    text = "time,a,b,c\n0,1,2,9\n10,,,9\n20,3,null,9\n"
    curve = read(tmp_path, text, column=("a", "B"), unit="events/s", factor=2, encoding="utf-16")
    assert (curve.points, curve.counts_events) == ([(0, 6), (20, 6)], True)
    assert "day.csv:3" in curve.warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table(header="time,inflow"), r"day.csv:2: '0.5' has no unit"),
        (table(header="time,Mb/s"), "counts bits"),
        (table(rates=("1", "-2", "1")), "day.csv:3: '-2' is not a rate"),
        (table(rates=("1", "2 apples", "1")), "day.csv:3: '2 apples' is not a rate"),
        (table(rates=("1 MB/s", "2 events/s", "1")), "mixes bytes with events"),
        (table(rates=('"1,234"', "5", "6")), "can be read in two ways"),
        (table(rates=("0.5", '"2,25"', "1")), "day.csv:3: '2,25' is not a number whose"),
        (table((*TIMES[:2], "Total")), "day.csv:4: 'Total' is not a time"),
        (table((*TIMES[:2], "00:05")), "is not written as the first time is"),
        (table((*TIMES[:2], TIMES[0])), "day.csv:4: .* comes twice"),
        (table(header=""), "add a header"),
        ("time,a,b\n0,1,2\n5,1,2\n", "'a', 'b' may each hold the rates"),
        ("time,MB/s\n0,1\n", "at least two rows"),
        ("", "no rows"),
    ],
)
def test_a_curve_in_doubt_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(SlsrtError, match=message):
        read(tmp_path, text)


CURVE = 'shards = 8\ncurve.file = "day.csv"\n'


@pytest.mark.parametrize(
    ("header", "text", "megabytes"),
    [
        ("time,MB/s", "", 900),
        ("time,MB/s", "curve.factor = 1.5", 1350),
        ("time,MB/s", 'start = "00:00"', 487.5),
        ("time,MB/s", 'duration = "5min"', 412.5),
        ("time,K events/s", "", 900 * 1000 * 1022 / MB),
    ],
)
def test_traffic_is_the_area_under_the_curve(tmp_path, header, text, megabytes):
    (tmp_path / "day.csv").write_text(table(header=header))
    assert load_test_of(tmp_path, CURVE + text).traffic.total_bytes / MB == approx(megabytes, 0.01)


@pytest.mark.parametrize("at", ['"0:02"', "00:02:00", '"2025-11-12 00:02"', '"7min"'])
def test_an_event_may_have_a_clock_time(tmp_path, at):
    (tmp_path / "day.csv").write_text(table())
    report = simulated(tmp_path, f'{CURVE}model = "flow"\nevent = [{{at = {at}, outage = "9s"}}]')
    assert report.timeline.marks[0].at_seconds == 420
    assert report.timeline.clock.text(420) == "00:02 on 2025-11-12"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('rate = 1\nduration = 1\nevent = [{at = "20:00", crash = 0}]', r"event\[0\].at: a clock"),
        (CURVE + 'event = [{at = "2025-11-10 20:00", crash = 0}]', "before the start"),
        (CURVE + 'event = [{at = "25:00", crash = 0}]', "expected a time such as"),
        (CURVE + 'start = "01:00"', "start: the curve has ended by then"),
        (CURVE + 'rate = "1MB/s"', "leave out rate"),
        (CURVE + 'curve.unit = "MB"', "unit: expected"),
    ],
)
def test_a_time_that_cannot_be_placed_is_refused(tmp_path, text, message):
    (tmp_path / "day.csv").write_text(table())
    with pytest.raises(SlsrtError, match=message):
        load_test_of(tmp_path, text)
