"""Each row is a text and what is read from it: a kind's letter, then the value, or "?" and any choices."""

import datetime
import random
import time

import pytest

from pipeline.retrieval.literals import read_literals
from schemas.mention import Mention

TODAY = datetime.date(2027, 1, 15)
ADDRESSES = {
    "Block 10.0.0.0/8.": "E 10.0.0.0/8",
    "10.0.0.0 255.255.255.0": "E 10.0.0.0/24",
    "10.0.0.0-10.0.0.255": "E 10.0.0.0/24",
    "range 10.0.0.8 to 10.0.0.15": "E 10.0.0.8/29",
    "from 10.0.0.1 to 10.0.0.9": "E 10.0.0.1; E 10.0.0.9",
    "2001:DB8::/32 and ::1.": "E 2001:db8::/32; E ::1",
    "10.0.0.5/24": "E ?10.0.0.0/24|10.0.0.5",
    "192.168.1.*": "E ?192.168.1.0/24",
    "10.0.0.300": "E ?",
    "010.0.0.1": "E ?",
    "10.0.0.1 - 10.0.0.200": "E ?",
    "aa:bb:cc:dd:ee:ff": "",
}
PORTS = {
    "8443/tcp": "S tcp/8443",
    "tcp:22": "S tcp/22",
    "port 53 over UDP": "S udp/53",
    "ports 8000 to 8010 (tcp)": "S tcp/8000-8010",
    "TCP ports 80, 443 and 8080": "S tcp/80, tcp/443, tcp/8080",
    "tcp/udp 53": "S tcp/53, udp/53",
    "tcp 80 and udp 53": "S tcp/80; S udp/53",
    "port 8080": "S ?tcp/8080|udp/8080|tcp/8080, udp/8080",
    "tcp 70000": "S ?",
    "tcp 90-80": "S ?",
    "source port 53": "S ?",
    "ports above 1024": "S ?",
    "tcp 22 to 30 branches": "S ?",
    "udp 5 Mbps": "R 5 Mbps",
    "limit tcp/443 to 10 Mbps": "S tcp/443; R 10 Mbps",
    "tcp 443, 9-5 on weekdays": "S tcp/443; W mon-fri 09:00-17:00",
    "tcp 9am-5pm": "W 09:00-17:00",
    "tcp 24/7": "",
}
RATES_AND_VOLUMES = {
    "5 Mbit/s": "R 5 Mbps",
    "1.5G bps": "R 1.5 Gbps",
    "two hundred and fifty megabits": "R 250 Mbps",
    "20 meg": "R 20 Mbps",
    "half a gig per second": "R 0.5 Gbps",
    "10 MB/s": "R 80 Mbps",
    "2,5 Gbps": "R 2.5 Gbps",
    "to 1 500 Mbps": "R 1500 Mbps",
    "lab 1 500 Mbps": "N 1; R 500 Mbps",
    "from 20 to 50 Mbps": "R 20 Mbps; R 50 Mbps",
    "from 500 to 1 Gbps": "R ?500 Gbps; R 1 Gbps",
    "throttle 10.0.0.0/8 to 1 gig": "E 10.0.0.0/8; R 1 Gbps",
    "quota 10 gigs, then 2 meg": "V 10 GB; R 2 Mbps",
    "500 meg a day": "V 500 MB",
    "1 GiB": "V 1.073741824 GB",
    "500 Gb per week": "V ?500 GB|62.5 GB",
    "cap at 1 gig": "R ?1 Gbps|1 GB",
    "1.500 Mbps": "R ?1.5 Mbps|1500 Mbps",
    "2.048 Mbps": "R ?2.0480 Mbps|2048 Mbps",
    "50 Mpbs": "R ?50 Mbps",
    "two fifty megabits": "R ?",
    "-5 Mbps": "R ?",
    "0 Mbps": "R ?",
    "limit 5G users to 10 Mbps": "R 10 Mbps",
}
MEASURES = {
    "10ms-20ms": "D 10 ms; D 20 ms",
    "between 10 and 20 ms": "D 10 ms; D 20 ms",
    "a quarter of an hour": "D 0.25 h",
    "an hour and a half": "D 1.5 h",
    "1h30": "D 90 min",
    "500 microseconds": "D 0.5 ms",
    "2 days": "D 48 h",
    "a couple of minutes": "D ?",
    "5 GB an hour": "V 5 GB",
    "for a second time": "",
    "eighty per cent": "P 80%",
    "five nines": "P 99.999%",
    "0,5%": "P 0.5%",
    "99.999 %": "P 99.999%",
    "600,000": "N 600000",
    "2M sessions": "N 2000000",
    "1.2 million": "N 1200000",
    "between one hundred and two hundred": "N 100; N 200",
    "scale from 9 to 5": "N 9; N 5",
    "VLAN 30 may reach AS 65001": "N 30; N 65001",
    "one amf-1 ipv6 dc2 802.1x h.323 3rd ge-0/0/1": "",
    "1) block it 2) allow it": "",
    "24x7, 24 hours a day, 7 days a week": "",
}
WINDOWS = {
    "every Monday and Thursday": "W mon, thu",
    "Fri thru Mon": "W mon, fri-sun",
    "Mon.-Fri. 8-6": "W mon-fri 08:00-18:00",
    "weekends (Fri-Sat)": "W fri-sat",
    "from 10pm till 6": "W 22:00-06:00",
    "between 9 and 5pm": "W 09:00-17:00",
    "0800-1800": "W 08:00-18:00",
    "18h-22h": "W 18:00-22:00",
    "noon to midnight": "W 12:00-24:00",
    "nightly 10-6": "W 22:00-06:00",
    "after 6pm and before 8am": "W 18:00-08:00",
    "business hours, 9am to 5pm": "W 09:00-17:00",
    "weekdays 9-5 and 10-2 on Saturdays": "W mon-fri 09:00-17:00; W sat 10:00-14:00",
    "weekdays 9-12 and 14-17": "W mon-fri 09:00-12:00; W mon-fri 14:00-17:00",
    "from 09:00-17:00 to 08:00-18:00": "W 09:00-17:00; W 08:00-18:00",
    "outside 08:00-18:00": "W 18:00-08:00",
    "outside office hours (18:00-08:00)": "W 18:00-08:00",
    "9-5 except on Sundays": "W mon-sat 09:00-17:00",
    "every day but Friday": "W mon-thu, sat-sun",
    "weekdays 1-5": "W ?mon-fri 01:00-05:00|mon-fri 13:00-17:00",
    "Good morning, the sat link may march always, every day": "",
    "the night shift on weekdays": "W mon-fri",
}
DATES = {
    "3-7 June 2031": "W 2031-06-03..2031-06-07",
    "from March 8th to the 12th": "W 2027-03-08..2027-03-12",
    "4 and 5 May 2027": "W 2027-05-04..2027-05-05",
    "on 3 January": "W 2028-01-03..2028-01-03",
    "28 Dec to 3 Jan": "W 2027-12-28..2028-01-03",
    "13.06.2027": "W 2027-06-13..2027-06-13",
    "03/04/2027 to 15/04/2027": "W 2027-04-03..2027-04-15",
    "Monday 8 March to Friday 12 March": "W 2027-03-08..2027-03-12",
    "every Monday from 1 March to 30 June": "W mon 2027-03-01..2027-06-30",
    "on 3 May from 22:00 to 02:00": "W 22:00-02:00 2027-05-03..2027-05-03",
    "03/04/2027": "W ?2027-04-03..2027-04-03|2027-03-04..2027-03-04",
    "10-20 January": "W ?2027-01-10..2027-01-20|2028-01-10..2028-01-20",
}
UNSETTLED_TIMES = [
    "outside 9-5 on weekdays",
    "except 3 May",
    "Tuesday 8 March 2027",
    "31 February",
    "25:00-26:00",
    "9am-9am",
    "after 10pm",
    "until Friday",
    "from 3 May",
    "weekdays from 3 May",
    "at 3pm",
    "9am-5pm UTC",
    "business hours",
    "at night",
    "tonight",
    "next week",
    "on holidays",
    "every other Friday",
    "Friday 18:00 to Monday 06:00",
    "3, 4 and 5 May",
    "9-5 weekdays, Saturdays 10-2",
    "1st to 15th of each month",
]
REFERENCES = [
    "CHG0041877",
    "INC-2231",
    "JIRA NET-412",
    "#4411",
    "ticket 5512",
    "REQ 7731",
    "order no. 4500129",
    "audit finding 14",
    "section 7.2.1.3",
    "RFC 1918",
    "ISO 27001",
    "CVE-2031-1234",
    "TS 33.501",
    "£3,200",
    "v1.2.3",
    "noc@example.org",
    "https://example.org/a?b=1",
]
CASES = ADDRESSES | PORTS | RATES_AND_VOLUMES | MEASURES | WINDOWS | DATES


def shown(mention: Mention) -> str:
    return f"{mention.kind.value} {mention.value or '?' + '|'.join(mention.choices)}"


def spans(text: str) -> list[str]:
    return [text[mention.start : mention.end] for mention in read_literals(text, TODAY)]


@pytest.mark.parametrize(("text", "expected"), CASES.items())
def test_literals_are_read_as_people_write_them(text: str, expected: str) -> None:
    assert "; ".join(map(shown, read_literals(text, TODAY))) == expected


@pytest.mark.parametrize("text", UNSETTLED_TIMES)
def test_a_time_that_is_not_one_window_is_asked_about_whole(text: str) -> None:
    (mention,) = read_literals(text, TODAY)
    assert (shown(mention), spans(text)) == ("W ?", [text])
    assert mention.question


@pytest.mark.parametrize("text", REFERENCES)
def test_a_reference_keeps_its_label(text: str) -> None:
    assert [shown(mention) for mention in read_literals(f"Block it, as in {text}.", TODAY)] == [f"T {text}"]


def test_a_host_that_looks_like_a_ticket_is_not_dropped_as_one() -> None:
    assert spans("Block SRV-101, per NET-412") == ["NET-412"]


@pytest.mark.parametrize("text", [text for text, expected in CASES.items() if "|" in expected])
def test_each_choice_reads_back_as_one_settled_mention(text: str) -> None:
    (asked,) = read_literals(text, TODAY)
    for choice in asked.choices:
        (answer,) = read_literals(text[: asked.start] + choice + text[asked.end :], TODAY)
        assert answer.value is not None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Block it on weekdays (9am to 5pm), please", ["on weekdays (9am to 5pm)"]),
        ("5 GB daily on weekdays", ["5 GB", "on weekdays"]),
        ("\u0130  20\u00a0\n Mbps\tMon\u2013Fri", ["20\u00a0\n Mbps", "Mon\u2013Fri"]),
    ],
)
def test_spans_point_into_the_text_as_written(text: str, expected: list[str]) -> None:
    assert spans(text) == expected


@pytest.mark.parametrize(
    "time", ["on weekends", "from 9am to 5pm", "Mon-Fri", "Monday to Friday", "weekdays", "09:00-17:00", "every Sunday"]
)
def test_a_time_does_not_swallow_the_each_of_an_amount(time: str) -> None:
    assert spans(f"5 Mbps each {time}") == ["5 Mbps", time]


def test_each_before_one_day_is_a_part_of_the_time() -> None:
    assert spans("5 Mbps each Monday") == ["5 Mbps", "each Monday"]


def test_any_text_gives_sorted_spans_that_never_overlap() -> None:
    chance = random.Random(0)
    words = [*" ".join([*CASES, *UNSETTLED_TIMES, *REFERENCES]).split(), "\x00", "\u200b", "\u0663", "9" * 40]
    for _ in range(2000):
        text = "".join(chance.choice(words) + chance.choice([" ", " ", "", "-", ", ", "\n"]) for _ in range(8))
        end = 0
        for mention in read_literals(text, TODAY):
            assert end <= mention.start < mention.end <= len(text), text
            assert (mention.value is None) == (mention.question is not None), text
            end = mention.end


@pytest.mark.parametrize("unit", ["1", "1-", "1.", " ", ":", "a.", "one ", "tcp 1,", "mon 9-5, "])
def test_the_longest_intent_is_read_promptly(unit: str) -> None:
    started = time.process_time()
    read_literals((unit * 8000)[:8000], TODAY)
    assert time.process_time() - started < 2
