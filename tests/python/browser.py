"""Use a report in Chromium as a reader would, and print what happened as JSON.

Arguments: the browser's executable and the page.
"""

import json
import sys
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, sync_playwright

WIDE, NARROW = 1400, 375


def point_at_marks(page: Page) -> list[dict[str, str]]:
    """Move the mouse over each mark of the first figure that no other one covers."""
    seen = []
    for mark in page.locator("figure").first.locator("[data-key]").all():
        mark.scroll_into_view_if_needed()
        box = mark.bounding_box()
        assert box is not None
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        key = mark.get_attribute("data-key") or ""
        on_top = "([x, y]) => document.elementFromPoint(x, y).closest('g')?.dataset.key"
        if page.evaluate(on_top, [x, y]) == key:
            page.mouse.move(x, y)
            seen.append({"key": key, "detail": page.inner_text("#detail")})
    return seen


def use(page: Page, path: Path) -> dict[str, Any]:
    problems: list[str] = []
    requests: list[str] = []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": WIDE, "height": 900})
    page.goto(path.as_uri())
    found: dict[str, Any] = {
        "text": page.inner_text("body"),
        "sentences": page.inner_text("#sentences"),
        "pointed": point_at_marks(page),
        "scripts": page.locator("script").count(),
        "images": page.locator("img").count(),
    }
    page.select_option("#first", page.input_value("#second"))
    found["sentences_of_one_point"] = page.inner_text("#sentences")
    page.set_viewport_size({"width": NARROW, "height": 700})
    found["narrow_overflow"] = page.evaluate(
        "document.documentElement.scrollWidth - document.documentElement.clientWidth"
    )
    found["broken_figures"] = page.evaluate(
        """texts => texts.filter(text => new DOMParser()
            .parseFromString(text, "image/svg+xml").querySelector("parsererror")).length""",
        [figure.read_text("utf-8") for figure in path.parent.glob("*.svg")],
    )
    found["injected"] = page.evaluate("'injected' in window")
    found["problems"] = list(problems)
    found["requests"] = [url for url in requests if url != path.as_uri()]
    return found


def main() -> None:
    executable, path = sys.argv[1:]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        page = browser.new_page()
        page.set_default_timeout(180_000)
        print(json.dumps(use(page, Path(path).resolve())))
        browser.close()


if __name__ == "__main__":
    main()
