"""Debian's Chromium, without a window and kept to loopback."""

import os
import shutil
from collections.abc import Callable
from typing import Any

from selenium.common.exceptions import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver import ActionChains, Chrome, ChromeOptions
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness.process import wait_until

_FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server",
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1440,1100"]


def _find(program: str) -> str:
    path = shutil.which(program)
    assert path, f"{program} is not on PATH; tests/packages.txt names its package"
    return path


class Browser:
    """Elements are named by CSS selectors. Whatever acts on one first waits for it."""

    def __init__(self, *flags: str) -> None:
        options: Any = ChromeOptions()
        options.binary_location = _find("chromium")
        # Chromium refuses to start its sandbox as root.
        for flag in [*_FLAGS, *flags] + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver: Any = Chrome(service=Service(_find("chromedriver")), options=options)

    def close(self) -> None:
        self.driver.quit()

    def open(self, url: str) -> None:
        """Loads it anew, even if only its fragment differs from the page before."""
        self.driver.get("about:blank")
        self.driver.get(url)

    def forget(self) -> None:
        """Becomes a browser that has never seen the page's origin."""
        self.script("try { localStorage.clear(); sessionStorage.clear(); } catch {}")
        self.driver.execute_cdp_cmd("Network.clearBrowserCookies", {})
        self.driver.get("about:blank")

    def script(self, source: str, *arguments: object) -> Any:
        return self.driver.execute_script(source, *arguments)

    def texts(self, selector: str) -> list[str]:
        """Of the matches that are displayed, all at one moment."""
        found: list[str] = self.script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".filter((e) => e.checkVisibility()).map((e) => e.textContent.trim())", selector)
        return found

    def wait_for(self, selector: str, text: str = "") -> str:
        """Until a match holds `text`, and returns all that it holds."""
        return wait_until(lambda: [each for each in self.texts(selector) if text in each],
                          f"{selector} shows {text!r}")[0]

    def wait_for_texts(self, selector: str, *wanted: str) -> None:
        wait_until(lambda: self.texts(selector) == list(wanted), f"{selector} shows {wanted}")

    def click(self, selector: str, text: str | None = None) -> None:
        """The first match, or the first whose whole text is `text`."""
        self._act(selector, text, lambda element: element.click())

    def type(self, selector: str, keys: str) -> None:
        """Replaces what a field holds."""
        self._act(selector, None, lambda element: element.send_keys("\ue009a\ue000\ue003", keys))

    def press(self, *keys: str) -> None:
        ActionChains(self.driver).send_keys(*keys).perform()  # type: ignore[no-untyped-call]

    def errors(self) -> list[str]:
        """Since the last call: exceptions, and whatever the content security policy blocked."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE" and entry["source"] != "network"]

    def _act(self, selector: str, text: str | None, action: Callable[[Any], Any]) -> None:
        def attempt() -> bool:
            try:
                for element in self.driver.find_elements(By.CSS_SELECTOR, selector):
                    if text in (None, element.get_property("textContent")) and (
                            element.is_displayed()):
                        action(element)
                        return True
            except (NoSuchElementException, StaleElementReferenceException):
                pass  # The page has just drawn it again.
            return False

        wait_until(attempt, f"{selector} is there, with the text {text!r}")
