"""How soon the dashboard answers, from the click in a real browser until the last chart is drawn.

    python -m tests.benchmarks.bench_dashboard [--lake DIR]

DIR holds `lorenz` and `maps`, which are otherwise run first. These are waiting times, so run it on a
quiet machine. It builds a lake of 100,000 samples, which `--large-lake DIR` keeps for the next run.
"""

import argparse
import itertools
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from playwright.sync_api import expect

import lyapscope
from tests.benchmarks.timing import report_limit
from tests.dashboard import browser as web

PAGES = ["Bifurcation", "Explore", "Dataset", "Models", "Mistakes", "Classify", "SQL", "Pipeline", "Overview"]
VIEWERS, REFRESHES = 5, 3


def study_text(name, values, starts, noise):
    sweeps = "".join(
        f"""[[sweeps]]
        system = "{system}"
        parameters = {{ a = {{ from = {low}, to = {high}, count = {values} }} }}
        start = {{ from = 0.11, to = 0.83, count = {starts} }}
        iterations = 100
        """
        for system, low, high in (("logistic", 3.5, 3.99), ("tent", 1.4, 1.95))
    )
    return f"""name = "{name}"
        samples = {{ target = "system", lengths = [20, 40, 60, 80, 100], noise = {noise} }}
        images = {{ kinds = ["line"], size = 48 }}
        [[models]]
        network = "return-map-features"
        heads = [{{ kind = "extra-trees", n_estimators = 10 }}, {{ kind = "xgboost", n_estimators = 10 }}]
        {sweeps}"""


def seconds_until(page, act, condition):
    """Timed in the page, from the input event to the frame in which the result is there."""
    page.evaluate(
        f"""() => {{
            window.began = null
            addEventListener("pointerup", event => window.began = event.timeStamp, {{ capture: true }})
            const done = {condition}, settled = {web.SETTLED}
            window.took = new Promise(resolve => {{
                const look = () => window.began && done() && settled()
                    ? requestAnimationFrame(() => resolve(performance.now() - window.began))
                    : requestAnimationFrame(look)
                look()
            }})
        }}"""
    )
    act()
    page.evaluate("() => void window.took.then(milliseconds => window.taken = milliseconds)")
    seconds = page.wait_for_function("() => window.taken").json_value() / 1000
    page.evaluate("window.taken = null")
    return seconds


def changed(page, selector):
    """A condition: the elements' text, or the tiles in them, are no longer what they are now."""
    content = f"""() => [...document.querySelectorAll({selector!r})].map(box => box.textContent +
        [...box.querySelectorAll('*')].map(child => child.shadowRoot?.textContent ?? '').join('')
    ).join()"""
    page.evaluate(f"window.earlier = ({content})()")
    return f"() => ({content})() !== window.earlier"


def tab_of(page, title):
    return page.get_by_test_id("stTopNavLink").filter(has_text=title).filter(visible=True).first


def open_page(page, title, link=None):
    is_open = f"() => document.querySelector('h1')?.textContent === {title!r}"
    return seconds_until(page, (link or tab_of(page, title)).click, is_open)


def pick(page, label, option, selector):
    page.get_by_role("combobox", name=label).click()
    return seconds_until(
        page, page.get_by_role("option", name=option, exact=True).click, changed(page, selector)
    )


def click(page, key, x, y, selector):
    web.hover_chart(page, key, x, y)
    return seconds_until(page, lambda: web.press(page), changed(page, selector))


def ranges(page, key):
    return web.chart(page, key).evaluate("plot => [plot.layout.xaxis.range, plot.layout.yaxis.range]")


def lasso(page, share):
    (left, _), (low, high) = ranges(page, "embedding")
    # A share of the points, since a share of the width may add none between two clusters.
    plotted = web.chart(page, "embedding").evaluate("plot => plot._fullData.flatMap(trace => [...trace.x])")
    plotted = sorted(x for x in plotted if x is not None)
    x, middle = plotted[int(share * len(plotted))], (low + high) / 2
    web.trace_on_chart(page, "embedding", [(x, middle), (x, high), (left, high), (left, low), (x, low)])
    return seconds_until(page, page.mouse.up, changed(page, ".stMain p"))


def time_clicks(page):
    """Each with values that nobody has asked for yet."""
    grid, times = ".st-key-gallery-samples", {}
    open_page(page, "Bifurcation")
    (left, right), _ = ranges(page, "sweep")
    times["diagram to orbit"] = [
        click(page, "sweep", left + share * (right - left), 0, ".st-key-orbit-card")
        for share in (0.55, 0.7, 0.9)
    ]
    open_page(page, "Dataset")
    times["filter"] = [pick(page, "Split", split, ".stMain p") for split in ("test", "validation", "train")]
    turn = page.get_by_role("button", name="Next page")
    times["next page of the grid"] = [seconds_until(page, turn.click, changed(page, grid)) for _ in range(3)]
    times["lasso"] = [lasso(page, share) for share in (0.3, 0.8, 0.95)]
    open_page(page, "Models")
    times["matrix cell"] = [click(page, "confusion", *cell, ".stMain p") for cell in ((0, 0), (1, 0), (1, 1))]
    open_page(page, "Mistakes")
    tiles = page.locator(".st-key-gallery-mistakes .tile").all()[1:4]
    times["mistake to sample"] = [
        seconds_until(page, tile.click, changed(page, ".st-key-sample-heading")) for tile in tiles
    ]
    return times


def time_study(browser, lake, study, page_limit, click_limit):
    with web.serving(lake) as server:
        page, began = web.new_page(browser), time.perf_counter()
        web.visit(page, server.url)
        report_limit(f"{study}: from the command to the first page", time.perf_counter() - began, 10, "s")
        page.wait_for_function("() => window.Plotly")  # the Overview loads it while it is read
        first = {
            "Bifurcation": open_page(page, "Bifurcation", page.locator(f".stMain a[href$='={study}']").first)
        }
        first |= {title: open_page(page, title) for title in PAGES[1:]}
        for title in PAGES:
            report_limit(f"{study}: {title}, first since the server started", first[title], page_limit, "s")
            report_limit(f"{study}: {title}, again", open_page(page, title), page_limit, "s")
        for what, times in time_clicks(page).items():
            if times:
                report_limit(
                    f"{study}: {what}, median of {len(times)}", statistics.median(times), click_limit, "s"
                )
        page.context.close()

        page, began = web.new_page(browser), time.perf_counter()
        web.visit(page, f"{server.url}/bifurcation?study={study}")
        print(f"{study}: Bifurcation in a browser with nothing cached: {time.perf_counter() - began:.3g} s")
        page.context.close()


def view_during_refreshes(browser, folder):
    study, lake, errors, views = folder / "changing.toml", folder / "changing", [], 0
    study.write_text(study_text("changing", 20, 2, 0.3))
    lyapscope.run(study, lake=lake, progress=False)
    with web.serving(lake) as server:
        pages = [web.new_page(browser) for _ in range(VIEWERS)]
        for page in pages:
            page.on("pageerror", errors.append)
            web.visit(page, server.url)
        titles = itertools.cycle(title for title in PAGES if title != "Explore")
        for count in range(21, 21 + REFRESHES):
            study.write_text(study_text("changing", count, 2, 0.3))
            with subprocess.Popen(
                [*web.COMMAND, "refresh", "--lake", lake],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            ) as refresh:
                while refresh.poll() is None:
                    opened = [(page, next(titles)) for page in pages]
                    for page, title in opened:
                        tab_of(page, title).click()
                    for page, title in opened:
                        expect(page.locator("h1")).to_have_text(title, timeout=web.PATIENCE_MS)
                        web.settle(page)
                        errors += page.locator(
                            "[data-testid=stAlertContentError], .stException"
                        ).all_inner_texts()
                        views += 1
            errors += [f"refresh ended with {refresh.returncode}"] * bool(refresh.returncode)
        for page in pages:
            page.context.close()
    report_limit(
        f"{VIEWERS} viewers, {views} pages opened during {REFRESHES} refreshes", len(errors), 0, "errors"
    )
    print(*errors, sep="\n", end="\n" * bool(errors))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--lake", type=Path)
    parser.add_argument("--large-lake", type=Path)
    parser.add_argument("--only", choices=["lorenz", "maps", "large", "viewers"], action="append")
    options = parser.parse_args()
    if not web.find_chromium():
        print("No Chromium on the PATH: skipped.")
        return
    with tempfile.TemporaryDirectory() as name, web.chromium() as browser:
        folder = Path(name)
        for part in options.only or ["lorenz", "maps", "large", "viewers"]:
            if part == "viewers":
                view_during_refreshes(browser, folder)
            elif part == "large":
                lake = options.large_lake or folder / "large"
                (folder / "large.toml").write_text(study_text("large", 500, 20, 0.5))
                lyapscope.run(folder / "large.toml", lake=lake)
                time_study(browser, lake, "large", 2, 2)
            else:
                if not options.lake:
                    lyapscope.run(part, lake=folder / "built-in")
                time_study(browser, options.lake or folder / "built-in", part, 1, 0.3)


if __name__ == "__main__":
    main()
