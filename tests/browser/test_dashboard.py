"""The dashboard in Chromium, on Apache Kafka, a real Redis and a worker."""

import gzip
import re
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from deploy.kafka.broker import Broker
from flarewatch.dashboard.access.users import Users
from flarewatch.demo.process import free_port, stop
from flarewatch.records.events import FlightEvent
from flarewatch.records.inputs import Feed
from flarewatch.records.outputs import encode
from flarewatch.simulation import DEMO_FLEET
from flarewatch.simulation.operations import stock
from flarewatch.topics import names
from flarewatch.topics.replay import as_recorded
from flarewatch.topics.sending import Sender
from flarewatch.views.heartbeats import read_live_status
from tests.support import hanging_worker, samples
from tests.support.cluster import Cluster, eventually
from tests.support.commands import flarewatch
from tests.support.dashboard import ApiClient, running_dashboard

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)><b>"
PASSWORD = "a long password"
PAGES = [
    *("now", "alerts", "alerts/alert-0", "fleet", "landings", "landings/landing-0", "trends"),
    *("fuel", "fuel/gaps", "fuel/climbs", "drift", "drift/drift-0", "drift/notices"),
    *("departures", "parts", "model", "model/rejected"),
]


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    """It has a broker of its own, which the last test kills."""
    folder = tmp_path_factory.mktemp("dashboard")
    with Broker(folder) as broker, Cluster(broker, folder, group_timeout_s=60) as cluster:
        timeouts = replace(cluster.settings.dashboard, worker_timeout_s=6, feed_timeout_s=2)
        cluster.configure(partitions=2, dashboard=timeouts)
        cluster.command = (sys.executable, hanging_worker.__file__, str(folder))
        cluster.start_worker(cluster.command)
        cluster.url = cluster.enter_context(running_dashboard(cluster.settings))
        cluster.wait_until_shared()
        yield cluster


@pytest.fixture
def visit(chromium):
    """Opens pages. None may log an error, show a dialog, or ask anything of another server."""
    trouble = []

    def open_page(url, may_fail=False):
        page = stack.enter_context(chromium.new_context()).new_page()
        origin = url.partition("#")[0]

        def check(message):
            is_outage = may_fail and re.search("net::ERR_|status of (401|503)", message.text)
            if message.type in ("error", "warning") and not is_outage:
                trouble.append(message.text)

        page.on("console", check)
        page.on("request", lambda asked: asked.url.startswith(origin) or trouble.append(asked))
        for event in ("pageerror", "dialog"):
            page.on(event, lambda each: trouble.append(each))
        page.set_default_timeout(120_000)
        page.goto(url)
        return page

    with ExitStack() as stack:
        yield open_page
    assert trouble == []


@pytest.fixture(scope="module")
def replay_hard_landing(system):
    """Replays the demo's hard landing under another tail."""

    def replay(tail):
        lines = gzip.decompress(DEMO_FLEET.read_bytes()).splitlines(keepends=True)
        file = system.folder / "flight.jsonl"
        own = b"".join(line for line in lines if b'"SIM001"' in line)
        file.write_bytes(own.replace(b"SIM001", tail.encode()))
        flarewatch("replay", file, "--speed", 0, *system.flags)

    return replay


def publish(system, *records):
    sender = Sender(system.settings)
    for record in records:
        topic = Feed.EVENTS if isinstance(record, FlightEvent) else names.topic_for(record)
        sender.send(topic, (getattr(record, "tail", None) or record.id).encode(), encode(record))
    sender.flush()


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_a_hard_landing_appears_is_answered_and_stays_so_after_a_rebuild(
    system, visit, replay_hard_landing
):
    page = visit(system.url)
    expect(page.locator("#outage")).to_contain_text("No flight data is arriving")
    expect(card(page, "Open alerts").get_by_text("Unknown")).to_be_visible()
    page.evaluate("window.isSameLoad = true")

    publish(system, FlightEvent(event="schedule", t=time.time() + 7000, tail="N7HL", flight="SM9"))
    replay_hard_landing("N7HL")
    expect(card(page, "Open inspections")).to_contain_text(re.compile(r"N7HL.*1 h \d+ min.*SM9"))
    expect(card(page, "Fleet")).to_contain_text("N7HL")
    card(page, "Open alerts").get_by_role("link", name="Hard landing: peak").click()
    expect(page.get_by_role("heading", name="N7HL at KATL")).to_be_visible()
    expect(page.locator(".scatterlayer .trace")).to_have_count(7)
    expect(page.locator(".plot").get_by_text("inspect at 2.1", exact=True)).to_be_visible()

    entry = card(page, "Alerts").locator(".entry", has_text="Hard landing: peak")
    entry.get_by_role("button", name="Acknowledge").click()
    expect(entry).to_contain_text(re.compile(r"Acknowledged by \S+, \d{4}-"))
    assert page.evaluate("window.isSameLoad")
    eventually(
        lambda: any(a.acknowledged for a in system.views().alerts()), "the monitor has the review"
    )

    landing_url = page.url
    page.get_by_role("link", name="Now", exact=True).click()
    flarewatch("rebuild", *system.flags)
    expect(visit(landing_url).locator(".entry", has_text="Hard landing: peak")).to_contain_text(
        "Acknowledged by"
    )
    page.reload()
    expect(card(page, "Open alerts")).to_contain_text("High g at touchdown")
    expect(card(page, "Open alerts")).not_to_contain_text("Hard landing: peak")

    card(page, "Open inspections").get_by_role("button", name="Close inspection").click()
    page.get_by_label("Note").fill("No damage found")
    page.get_by_role("dialog").get_by_role("button", name="Close inspection").click()
    expect(card(page, "Open inspections")).not_to_contain_text("N7HL")


def test_markup_stays_text_and_no_page_logs_an_error(system, visit):
    publish(system, *samples.every_kind(MARKUP))
    samples.write_statuses(system.views(), [samples.status(MARKUP)], time.time())
    page = visit(f"{system.url}#/alerts?q={MARKUP}")
    page.get_by_role("link", name=MARKUP).last.click()
    page.get_by_role("button", name="Mark valid").click()
    page.get_by_label("Note").fill(f"Seen: {MARKUP}")
    page.get_by_role("dialog").get_by_role("button", name="Mark valid").click()
    expect(page.locator(".note")).to_have_text(f"Seen: {MARKUP}")

    for name in PAGES:
        page.evaluate("document.querySelector('main').replaceChildren()")
        page.goto(f"{system.url}#/{name}")
        wanted = "OTHER" if name == "trends" else MARKUP
        expect(page.locator("main")).to_contain_text(wanted)
        if name in ("landings/landing-0", "drift/drift-0"):
            expect(page.locator(".scatterlayer .trace")).to_have_count(1)
        assert page.locator("main img, main .problem:visible").count() == 0, name
    page.goto(f"{system.url}#/drift/drift-0")
    expect(page.locator(".annotation-text")).to_contain_text(MARKUP)


def test_names_and_times_read_as_people_write_them(system, visit):
    script = """async () => {
      const {capital, day, duration, measurement, words} = await import("/static/format.js");
      const names = [words("slow_at_50"), capital("on_hand is 4")];
      names.push(...["over_approach_speed_at_500_kt", "accelerometer_bias_g"].map(measurement));
      return [...names, duration(3600), duration(3900), day(4e8), day(1e9)];
    }"""
    wanted = [
        "Slow at 50 ft",
        "on_hand is 4",
        "Over approach speed at 500 ft",
        "Accelerometer bias",
    ]
    wanted += ["1 h", "1 h 5 min", "undated", "2001-09-09"]
    assert visit(system.url).evaluate(script) == wanted


def test_the_keyboard_searches_and_acknowledges_and_the_link_can_be_shared(system, visit):
    publish(system, *(samples.alert(n, tail=f"N{n}KEY") for n in (101, 102)))
    page = visit(system.url)
    expect(card(page, "Open alerts")).to_contain_text("N102KEY")
    page.keyboard.press("2")
    expect(page.get_by_role("heading", name="Alerts", exact=True)).to_be_visible()
    page.keyboard.type("/n101")
    expect(page.locator("tbody tr")).to_have_count(1)
    for key in ("Escape", "j", "a"):
        page.keyboard.press(key)
    expect(visit(page.url).locator("tbody tr")).to_contain_text(["N101KEY"])
    expect(page.locator("tbody tr")).to_contain_text("Acknowledged by")


def test_a_dropped_connection_is_shown_and_resumes_with_no_alert_missed(system, visit):
    port = free_port()
    with running_dashboard(system.settings, port=port) as url:
        page = visit(url, may_fail=True)
        expect(page.locator("#state")).to_be_visible()
    expect(page.locator("#outage")).to_contain_text("Connection lost")
    expect(page).to_have_title(re.compile("Connection lost"))
    missed = [samples.alert(n, level=3, message=f"Missed {n}") for n in (201, 202, 203)]
    publish(system, *missed)
    eventually(lambda: missed[-1] in system.views().alerts(), "Redis has them")

    with (
        page.expect_request(re.compile(r"api/stream\?after=\d+-\d+")),
        running_dashboard(system.settings, port=port),
    ):
        expect(card(page, "Open alerts").get_by_text("Missed")).to_have_count(3)
        expect(page.locator("#outage")).not_to_contain_text("Connection lost")


def test_a_log_out_that_fails_says_so(system, visit):
    users, path, redis = Users.new(), system.folder / "operators.json", system.views().redis
    users.add("sam", "operations", PASSWORD)
    users.save(path)
    with running_dashboard(system.settings, "--users", path) as url:
        page = log_in(visit(url, may_fail=True), "sam")
        redis.config_set("min-replicas-to-write", 1)
        try:
            page.get_by_role("button", name="Log out").click()
            expect(page.locator("#toasts")).to_contain_text("You are not logged out")
        finally:
            redis.config_set("min-replicas-to-write", 0)
        page.get_by_role("button", name="Log out").click()
        expect(page.get_by_label("Password")).to_be_visible()
        page.context.close()


def log_in(page, name):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    return page


def test_an_analyst_can_judge_an_event_but_gets_no_tail(system, visit, replay_hard_landing):
    users, path, received = Users.new(), system.folder / "users.json", []
    users.add("ana", "analyst", PASSWORD)
    users.save(path)
    replay_hard_landing("N8ANA")
    eventually(lambda: any(each.tail == "N8ANA" for each in system.views().landings()), "it landed")
    with running_dashboard(system.settings, "--users", path) as url:
        page = log_in(visit(url, may_fail=True), "ana")
        expect(page.locator("#nav a")).to_have_text(["Alerts", "Landings", "Trends"])
        page.on("requestfinished", lambda asked: received.append(asked.response().text()))

        page.goto(f"{url}#/landings?inspection=required")
        page.locator("a.opens").first.click()
        expect(page.locator(".scatterlayer .trace")).to_have_count(7)
        entry = card(page, "Alerts").locator(".entry", has_text="High g at touchdown")
        entry.get_by_role("button", name="Mark invalid").click()
        page.get_by_role("dialog").get_by_role("button", name="Mark invalid").click()
        expect(entry).to_contain_text("Marked invalid")
        received.append(page.content())
        for name in ("alerts", "landings", "trends"):
            page.goto(f"{url}#/{name}")
            expect(page.get_by_role("heading", level=1)).to_have_text(name.title())
            expect(page.locator("tbody").first).to_be_visible()
            with page.expect_download() as download:
                page.get_by_role("link", name="Export CSV").click()
            received += [page.content(), Path(download.value.path()).read_text()]
        page.goto(f"{url}#/fleet")
        expect(page.get_by_role("heading", level=1)).to_have_text("No such page")
        page.context.close()
    assert sum("AC-" in text for text in received) >= 8
    assert not re.search("N8ANA|N7HL|SM101|2026-01-01|176726", "".join(received), re.I)


def test_a_fleet_alert_that_is_acknowledged_is_revised_on_kafka(system, visit):
    system.send(as_recorded(stock.lines(int(time.time()))))
    page = visit(f"{system.url}#/alerts?code=shortage_likely")
    page.get_by_role("button", name="Acknowledge").first.click()
    (answered,) = eventually(
        lambda: [
            a for a in system.outputs() if a.kind == "alert" and a.acknowledged and not a.tail
        ],
        "the fleet stage has the review",
    )
    assert (answered.code, answered.revision) == ("shortage_likely", 2)


def test_a_restart_with_the_feed_stopped_is_not_live_and_keeps_the_ages(
    system, visit, replay_hard_landing
):
    def heard_t():
        (row,) = ApiClient(system.url)("/api/fleet?tail=N5OLD").json["items"]
        return row["heard_t"]

    page, views = visit(system.url), system.views()
    replay_hard_landing("N5OLD")
    system.wait_until_read()
    expect(card(page, "Fleet")).to_contain_text("N5OLD")
    expect(page.locator("#outage")).to_contain_text("No flight data is arriving")
    before_t, frames_t = heard_t(), read_live_status(views).times["frames"]
    page.evaluate(
        """() => new MutationObserver(() => {
             window.wasLive ||= document.getElementById("state").textContent === "● Live";
           }).observe(document.getElementById("state"), {childList: true})"""
    )

    system.stop_worker(system.workers[0])
    stopped_t = time.time()
    system.start_worker(system.command)
    eventually(
        lambda: views.redis.zscore(views.root + "fleet:by_age", "N5OLD") > stopped_t,
        "the aircraft is reported again",
    )
    system.wait_for_ticks(3)
    expect(page.locator("#outage")).to_contain_text("No flight data is arriving")
    assert not page.evaluate("window.wasLive")
    assert (heard_t(), read_live_status(views).times["frames"]) == (before_t, frames_t)


def test_a_full_list_says_that_it_is(system, visit):
    publish(system, samples.alert(400))
    eventually(system.views().alerts, "there is an alert")
    dashboard = replace(system.settings.dashboard, keep_records=1)
    with running_dashboard(replace(system.settings, dashboard=dashboard)) as url:
        page = visit(f"{url}#/alerts", may_fail=True)
        expect(page.get_by_text("Only the latest 1 are kept here")).to_be_visible()
        page.context.close()


def test_a_lost_index_is_announced_and_rebuilt(system, visit):
    publish(system, samples.alert(401, code="inspection_required", tail="N6IDX"))
    page, views = visit(system.url), system.views()
    expect(card(page, "Open inspections")).to_contain_text("N6IDX")
    (system.folder / "hang-refill").touch()
    views.redis.delete(views.root + "alerts:by:state=inspection")
    expect(page.locator("#outage")).to_contain_text("Rebuilding the views")
    (system.folder / "hang-refill").unlink()
    expect(page.locator("#outage")).not_to_contain_text("Rebuilding the views")
    expect(card(page, "Open inspections")).to_contain_text("N6IDX")


def test_a_stage_that_hangs_shows_while_the_rest_goes_on(system, visit):
    page, second = visit(system.url), system.start_worker(system.command)
    system.wait_until_shared()
    # Dated ahead, the feed and the monitor look alive from now on.
    samples.write_statuses(system.views(), [samples.status("N9OUT")], time.time() + 3600)
    for flag, title in (
        ("hang-fleet", "Fleet monitoring has stalled"),
        (f"hang-flights-{second.process.pid}", "Some aircraft are not monitored"),
    ):
        expect(page.locator("#state")).to_have_text("● Live")
        (system.folder / flag).touch()
        expect(page.locator("#outage")).to_contain_text(title)
        expect(page).to_have_title(re.compile(title))
        (system.folder / flag).unlink()
    system.stop_worker(second)


def test_each_outage_has_its_own_banner(system, visit):
    """It is the last test, as it stops the servers."""
    page = visit(system.url, may_fail=True)
    banner = page.locator("#outage")
    publish(system, samples.alert(301))
    samples.write_statuses(system.views(), [samples.status("N9OUT")], time.time() + 3600)
    expect(page.locator("#state")).to_have_text("● Live")
    expect(banner).to_be_hidden()

    system.broker.process.kill()
    expect(banner).to_contain_text("Kafka is unreachable")
    page.get_by_role("button", name="Acknowledge").first.click()
    expect(page.locator("#toasts")).to_contain_text("Not saved")
    system.kill_worker(system.workers[0])
    expect(banner).to_contain_text("No worker is running")
    stop(system.redis)
    expect(banner).to_contain_text("Redis is unreachable")
    assert ApiClient(system.url)("/healthz").status == 200
