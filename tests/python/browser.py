"""Use reports in Chromium as a reader would, and print what happened on each page as JSON.

Arguments: the browser's executable, `survey`, `work` or `handle`, and the pages.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from playwright.sync_api import Locator, Page, sync_playwright

Seen = dict[str, Any]

FOCUS = """() => {
    const focused = document.activeElement, panel = document.querySelector("#detail");
    const box = focused.getClientRects()[0];
    const [x, y] = [box.left + box.width / 2, box.top + Math.min(box.height - 1, 20)];
    const halo = focused.querySelector(":scope > .halo");
    return {
        name: focused.dataset.key || focused.id || focused.textContent.slice(0, 20),
        in_panel: panel.contains(focused),
        in_window: y > 0 && y < innerHeight,
        covered: !panel.contains(focused) && panel.contains(document.elementFromPoint(x, y)),
        ringed: halo ? getComputedStyle(halo).strokeWidth === "2.5px"
            : getComputedStyle(focused).outlineStyle !== "none",
    };
}"""

CUT_TEXTS = """texts => texts.filter(text => {
    const [own, figure] = [text, text.ownerSVGElement].map(part => part.getBoundingClientRect());
    return own.left < figure.left - 1 || own.right > figure.right + 1
        || own.bottom > figure.bottom + 1;
}).map(text => text.textContent)"""

EVERY_DECODE = """choice => [...choice.options].map(({ value }) => {
    choice.value = value;
    choice.dispatchEvent(new Event("change"));
    const text = selector => document.querySelector(selector).textContent;
    const texts = (part, selector) =>
        [...part.querySelectorAll(selector)].map(found => found.textContent);
    return {
        first_code: text("#file code"), config: text("#config"), facts: text("#facts"),
        highlights: [...document.querySelectorAll("#sentences dl")]
            .map(sentence => texts(sentence, "mark")),
    };
})"""


SETTLED = """async () => {
    for (let still = 0, last = scrollY; still < 10; last = scrollY) {
        await new Promise(requestAnimationFrame);
        still = scrollY === last ? still + 1 : 0;
    }
}"""

CUT_OFF = """() => [...document.querySelectorAll(".scroll, #held-body")]
    .filter(box => box.checkVisibility()).map(box => {
    const isPanel = box.id === "held-body";
    const sign = isPanel ? box.nextElementSibling : box.previousElementSibling;
    const [own, content] = [box, box.firstElementChild].map(part => part.getBoundingClientRect());
    return {
        is_panel: isPanel,
        is_cut: isPanel ? content.bottom > own.bottom + 2 : content.right > own.right + 2,
        has_sign: sign.checkVisibility({ visibilityProperty: true }),
        fades: getComputedStyle(box).maskImage !== "none",
    };
})"""

HIGHLIGHTS = """texts => {
    const sentence = { line: 1, source: "" }, pair = texts.map(text => [text, []]);
    return [...describeSentence({ sentence, pair }, []).querySelectorAll("dd")].slice(-2)
        .map(side => [...side.querySelectorAll("mark")].map(mark => mark.textContent));
}"""


def load(page: Page, path: Path, width: int = 1400) -> None:
    page.set_viewport_size({"width": width, "height": 800})
    page.goto("about:blank")
    page.goto(path.as_uri())


def centre(target: Locator) -> tuple[float, float]:
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    assert box is not None
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def lone_marks(page: Page) -> dict[str, Locator]:
    """Give the marks of the first figure that share their place with no later one, by key."""
    marks = page.locator("figure").first.locator("[data-key]").all()
    on_top = {mark.get_attribute("transform"): mark for mark in marks}
    return {mark.get_attribute("data-key") or "": mark for mark in on_top.values()}


def take_away(page: Page, press: Callable[[str], None]) -> Seen:
    """Copy and download the panel's file, with `press` to use a button."""
    page.evaluate("navigator.clipboard.writeText('')")
    press("#copy")
    page.get_by_role("status").filter(has_text="Copied").wait_for()
    with page.expect_download() as download:
        press("#download")
    return {
        "panel": page.inner_text("#detail"),
        "copied": page.evaluate("navigator.clipboard.readText()"),
        "downloaded": Path(download.value.path()).read_text("utf-8"),
        "download_name": download.value.suggested_filename,
    }


def sentence_view(page: Page) -> Seen:
    return {
        "chosen": [page.input_value("#first"), page.input_value("#second")],
        "sentences": page.inner_text("#sentences"),
        "panel": page.inner_text("#held-name"),
    }


def click_and_cross_other_marks(page: Page) -> Seen:
    marks = lone_marks(page)
    earlier, key = [key for key in marks if not key.endswith("-0")][:2]
    page.mouse.click(*centre(marks[earlier]))
    page.mouse.click(*centre(marks[key]))
    previews = {}
    for other, mark in marks.items():
        page.mouse.move(*centre(mark))
        previews[other] = page.inner_text("#preview")
    page.mouse.move(*centre(page.locator("#copy")), steps=10)
    seen = {
        "key": key,
        "earlier": earlier,
        "previews": previews,
        "preview_stays": page.is_visible("#preview"),
    }
    return seen | {"view": sentence_view(page)} | take_away(page, page.click)


def tab_to(page: Page, selector: str) -> None:
    for _ in range(200):
        page.keyboard.press("Tab")
        if page.evaluate(
            "selector => document.activeElement.matches(selector)", selector
        ):
            return
    raise AssertionError(f"Tab never reaches {selector}")


def enter_and_tab_on(page: Page) -> Seen:
    def press(button: str) -> None:
        tab_to(page, button)
        page.keyboard.press("Enter")

    tab_to(page, "[data-key][aria-pressed=false]")
    key = page.evaluate(FOCUS)["name"]
    page.keyboard.press("Enter")
    seen = {"key": key} | take_away(page, press)
    page.keyboard.press("Escape")
    seen["focus_after_escape"] = page.evaluate(FOCUS)["name"]
    marks, reached = page.locator("figure").first.locator("[data-key]").count(), set()
    for arrow in ["ArrowLeft"] * marks + ["ArrowRight"] * marks:
        page.keyboard.press(arrow)
        reached.add(page.evaluate(FOCUS)["name"])
    return seen | {"marks_that_arrows_miss": marks - len(reached)}


def choose_leave_and_return(page: Page) -> Seen:
    default = sentence_view(page)
    page.select_option("#first", "1-2-0")
    page.select_option("#second", "0-2-2")
    chosen = sentence_view(page)
    page.get_by_role("link", name="SVG").first.click()
    page.wait_for_url("**/*.svg")
    page.go_back()
    returned = sentence_view(page)
    page.reload()
    return {
        "default": default,
        "chosen": chosen,
        "returned": returned,
        "reloaded": sentence_view(page),
    }


def tab_through(page: Page) -> Seen:
    page.mouse.click(*centre(next(iter(lone_marks(page).values()))))
    stops: list[Seen] = []
    while not stops or stops[-1]["name"] != "download":
        assert len(stops) < 500, "Tab never reaches the panel"
        page.keyboard.press("Tab")
        stops.append(page.evaluate(FOCUS))
    was_open = page.is_visible("#detail")
    page.keyboard.press("Escape")
    return {
        "stops": stops,
        "open": [was_open, page.is_visible("#detail")],
        "then": page.evaluate(FOCUS),
    }


def work(page: Page, path: Path) -> Seen:
    """Work with a comparison of two methods, each step on a fresh page."""
    seen: Seen = {}
    for name, step, width in [
        ("mouse", click_and_cross_other_marks, 1400),
        ("keyboard", enter_and_tab_on, 1400),
        ("history", choose_leave_and_return, 1400),
        ("400", tab_through, 400),
        ("800", tab_through, 800),
    ]:
        load(page, path, width)
        seen[name] = step(page)
    return seen | survey(page, path)


def settle(page: Page) -> None:
    """Wait until the page has stopped scrolling, and has drawn what it observes."""
    page.evaluate(SETTLED)


def top_of(page: Page, selector: str) -> float:
    return float(
        page.eval_on_selector(selector, "part => part.getBoundingClientRect().top")
    )


def other_mark(page: Page) -> Locator:
    """Give a mark of the first figure that is not held."""
    marks = lone_marks(page).values()
    return next(mark for mark in marks if mark.get_attribute("aria-pressed") == "false")


def choose_on_the_curve(page: Page) -> Seen:
    opening = {
        "answer_top": top_of(page, "#table-answer"),
        "figure_top": top_of(page, "figure"),
        "figure": page.locator("figure a").first.get_attribute("href"),
        "legend": page.locator("figure svg").first.text_content(),
        "lines": page.locator("figure").first.locator("[clip-path] polyline").count(),
        "marks": page.locator("figure").first.locator("[data-key]").count(),
    }
    mark = other_mark(page)
    page.mouse.click(*centre(mark))
    chosen = {
        "key": mark.get_attribute("data-key"),
        "sentences": page.inner_text("#sentences"),
    }
    return opening | chosen | take_away(page, page.click)


def close_at_the_sentences(page: Page) -> Seen:
    page.touchscreen.tap(*centre(other_mark(page)))
    page.eval_on_selector("#sentence-view", "heading => heading.scrollIntoView()")
    before = top_of(page, "#sentence-view")
    page.tap("#close")
    settle(page)
    return {
        "moved": top_of(page, "#sentence-view") - before,
        "open": page.is_visible("#detail"),
    }


def read_what_is_cut_off(page: Page) -> Seen:
    page.touchscreen.tap(*centre(other_mark(page)))
    settle(page)
    seen = {"at_first": page.evaluate(CUT_OFF)}
    page.eval_on_selector_all(
        ".scroll, #held-body", "boxes => boxes.forEach(box => box.scrollTo(1e4, 1e4))"
    )
    settle(page)
    return seen | {"at_the_end": page.evaluate(CUT_OFF)}


def ask_for_the_result(page: Page) -> Seen:
    was_open = page.is_visible("#detail")
    page.get_by_role("button", name="Show the config").click()
    return {"was_open": was_open} | take_away(page, page.click)


def click_and_scroll_by_keys(page: Page) -> Seen:
    seen: Seen = {}
    for key in ["ArrowDown", "Space"]:
        page.mouse.click(*centre(other_mark(page)))
        held = page.inner_text("#held-name")
        before = page.evaluate("scrollY")
        page.keyboard.press(key)
        settle(page)
        seen[key] = {
            "scrolled": page.evaluate("scrollY") > before,
            "same_point": page.inner_text("#held-name") == held,
        }
    return seen


def go_to_the_sentences(page: Page) -> Seen:
    other_mark(page).focus()
    page.keyboard.press("Enter")
    held = sentence_view(page)
    page.keyboard.press("Tab")
    link = page.evaluate("document.activeElement.textContent")
    page.keyboard.press("Enter")
    settle(page)
    return {
        "link": link,
        "focus": page.evaluate(FOCUS),
        "same_points": sentence_view(page) == held,
    }


def tap_and_scroll(page: Page) -> Seen:
    page.touchscreen.tap(*centre(other_mark(page)))
    page.evaluate("scrollBy(0, -150)")
    settle(page)
    return {"preview": page.is_visible("#preview"), "open": page.is_visible("#detail")}


def compare_texts(page: Page) -> Seen:
    pairs = {
        "stop": ["Er kommt nicht.", "Er kommt nicht"],
        "space": ["Er kommt nicht .", "Er kommt nicht."],
        "word": ["Er kommt nie.", "Er kommt nicht."],
    }
    return {name: page.evaluate(HIGHLIGHTS, pair) for name, pair in pairs.items()}


def count_points(page: Page) -> Seen:
    return {
        "summary": page.inner_text("h1 + p"),
        "listed": page.locator("#second option").count(),
    }


def handle(page: Page, path: Path) -> Seen:
    """Handle the page of a run by mouse, keys and touch, each step on a fresh page."""
    seen: Seen = {}
    for step, width in [
        (choose_on_the_curve, 1400),
        (close_at_the_sentences, 400),
        (read_what_is_cut_off, 400),
        (ask_for_the_result, 960),
        (click_and_scroll_by_keys, 1400),
        (go_to_the_sentences, 1400),
        (tap_and_scroll, 400),
        (compare_texts, 1400),
        (count_points, 1400),
    ]:
        load(page, path, width)
        seen[step.__name__] = step(page)
    return seen | survey(page, path)


def survey(page: Page, path: Path) -> Seen:
    """Read a page, and hold each of its decodes in turn."""
    load(page, path)
    marks = page.locator("[data-key]")
    seen: Seen = {
        "text": page.inner_text("body"),
        "scripts": page.locator("script").count(),
        "images": page.locator("img").count(),
        "marks": marks.count(),
        "named_marks": page.get_by_role("button")
        .and_(marks)
        .and_(page.get_by_label("iteration"))
        .count(),
        "figures": page.locator("figure").evaluate_all(
            """figures => Object.fromEntries(figures.map(figure => [
                figure.querySelector("a").getAttribute("href"),
                [...figure.querySelectorAll("[data-key]")].map(mark => mark.dataset.key),
            ]))"""
        ),
        "cut_texts": page.locator("svg text").evaluate_all(CUT_TEXTS),
        "decodes": page.locator("#second").evaluate(EVERY_DECODE),
    }
    page.select_option("#first", page.input_value("#second"))
    seen["sentences_of_one_point"] = page.inner_text("#sentences")
    page.set_viewport_size({"width": 375, "height": 700})
    seen["narrow_overflow"] = page.evaluate(
        "document.documentElement.scrollWidth - document.documentElement.clientWidth"
    )
    seen["broken_figures"] = page.evaluate(
        """texts => texts.filter(text => new DOMParser()
            .parseFromString(text, "image/svg+xml").querySelector("parsererror")).length""",
        [figure.read_text("utf-8") for figure in path.parent.glob("*.svg")],
    )
    seen["injected"] = page.evaluate("'injected' in window")
    return seen


def watch(page: Page, path: Path, use: Callable[[Page, Path], Seen]) -> Seen:
    problems: list[str] = []
    requests: list[str] = []
    page.set_default_timeout(180_000)
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    seen = use(page, path)
    page.close()
    # The one file that is opened besides is a figure, by its link.
    opened = {path.as_uri(), (path.parent / next(iter(seen["figures"]))).as_uri()}
    return seen | {
        "problems": problems,
        "requests": [url for url in requests if url not in opened],
    }


def main() -> None:
    executable, action, *paths = sys.argv[1:]
    use = {"survey": survey, "work": work, "handle": handle}[action]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        context = browser.new_context(
            permissions=["clipboard-read", "clipboard-write"], has_touch=True
        )
        print(
            json.dumps(
                [watch(context.new_page(), Path(path).resolve(), use) for path in paths]
            )
        )
        browser.close()


if __name__ == "__main__":
    main()
