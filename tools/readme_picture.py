"""Photograph the front page's explorer for the README. Usage, after make book: python -m tools.readme_picture"""

from pathlib import Path

from tools.browser import chromium

ROOT = Path(__file__).parents[1]

if __name__ == "__main__":
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 900}, device_scale_factor=1.5)
        page.goto((ROOT / "_build/html/book/index.html").as_uri())
        page.locator(".explorer").first.screenshot(path=ROOT / "book/_static/explorer.png")
