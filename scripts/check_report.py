"""Open reports in headless Chromium, and fail on a script error or a request for anything outside the file.

Usage: python scripts/check_report.py [--picture docs/figures/report.png] [REPORT.html...]

With no report named, that of `scrobust demo --report` is made and opened. Needs playwright, and `chromium` on the PATH.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def faults_of(page: Page, report: Path) -> list[str]:
    address, faults = report.resolve().as_uri(), []
    page.on("pageerror", lambda error: faults.append(f"script error: {error}"))
    page.on("console", lambda message: message.type == "error" and faults.append(f"console: {message.text}"))
    page.on("request", lambda request: request.url != address and faults.append(f"request: {request.url}"))
    page.goto(address)
    for is_descending in False, True:
        page.get_by_role("button", name="Cells").first.click()
        sizes = [int(text.replace(",", "")) for text in page.locator(".sortable td:nth-child(3)").all_inner_texts()]
        if sizes != sorted(sizes, reverse=is_descending):
            faults.append("the table does not sort")
    if not page.evaluate("[...document.images].every(image => image.naturalWidth)"):
        faults.append("a picture does not load")
    page.set_viewport_size({"width": 375, "height": 700})
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        faults.append("the page is wider than a phone")
    return faults


def save_picture(page: Page, report: Path, picture: Path) -> None:
    """The top of the page, in few colours to keep the file small."""
    page.goto(report.resolve().as_uri())
    table = page.locator("#table").bounding_box()
    top = {"x": 0, "y": 0, "width": page.viewport_size["width"], "height": table["y"] + table["height"] + 10}
    page.screenshot(path=picture, full_page=True, clip=top)
    Image.open(picture).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(picture, optimize=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="*", type=Path)
    parser.add_argument("--picture", type=Path, help="save the top of the first report here")
    options = parser.parse_args()
    if (chromium := shutil.which("chromium")) is None:
        parser.error("`chromium` is not on the PATH")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        if not (reports := options.reports):
            demo = [sys.executable, "-m", "scrobust", "demo", "--report", folder]
            subprocess.run(demo, check=True, stdout=subprocess.DEVNULL)
            reports = [Path(folder) / "index.html"]
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        context = browser.new_context(offline=True, viewport={"width": 1020, "height": 800})
        faults = [f"{report}: {fault}" for report in reports for fault in faults_of(context.new_page(), report)]
        if options.picture:
            save_picture(context.new_page(), reports[0], options.picture)
    print("\n".join(faults) or f"Opened {len(reports)}, with no script error and no outside request.")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
