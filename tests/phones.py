"""A fitter's phone: a browser 360 px wide, or only the requests that it would make."""

from contextlib import contextmanager

import requests

from servers import PATIENCE_S, chromium, until


@contextmanager
def phone(lacking):
    with chromium(lacking) as browser:
        screen = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
        yield browser


def each(browser, selector, what="node.textContent"):
    script = f"return [...document.querySelectorAll(arguments[0])].map(node => {what})"
    return browser.execute_script(script, selector)


def tap(browser, selector, text=""):
    """The first that shows, and has this text."""

    def found():
        nodes = browser.find_elements("css selector", selector)
        return [node for node in nodes if node.is_displayed() and text in node.text]

    node = until(found)[0]
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", node)
    node.click()


def centres(browser, selector):
    """Of each node, on the screen, once the first has been scrolled into its middle."""
    browser.execute_script(
        "document.querySelector(arguments[0]).scrollIntoView({block: 'center'})", selector
    )
    box = "node.getBoundingClientRect()"
    return each(browser, selector, f"[{box}.x + {box}.width / 2, {box}.y + {box}.height / 2]")


def touch(browser, *paths):
    """Each finger has a place, or a list of places through which it moves."""
    paths = [path if isinstance(path[0], list | tuple) else [path] for path in paths]
    for step, places in enumerate([*zip(*paths, strict=True), ()]):
        kind = "touchEnd" if not places else "touchMove" if step else "touchStart"
        points = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(places)]
        browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")


def fill(browser, form, **texts):
    for name, text in texts.items():
        node = browser.find_element("css selector", f"{form} [name={name}]")
        if node.get_attribute("type") != "file":
            node.clear()
        node.send_keys(str(text))


def submit(browser, form):
    """A form whose answer loads the page again."""
    browser.execute_script("window.old = true")
    tap(browser, f"{form} button")
    loaded = "return !window.old && document.readyState === 'complete'"
    until(lambda: browser.execute_script(loaded) or each(browser, f"{form} .error"))
    assert not each(browser, f"{form} .error")
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360


class Client:
    def __init__(self, url):
        self.url, self.session = url, requests.Session()
        self.session.trust_env = False
        self.session.headers["Connection"] = "close"

    def get(self, path, **values):
        return self.session.get(self.url + path, params=values, timeout=PATIENCE_S)

    def post(self, path, file=None, **fields):
        files, own = file and {"file": file}, {"X-Listenstick": "1"}
        return self.session.post(
            self.url + path, fields, files=files, headers=own, timeout=PATIENCE_S
        )

    def do(self, path, file=None, **fields):
        answer = self.post(path, file, **fields)
        assert answer.ok, answer.text
        return answer.json()

    def bearing(self, at=0):
        return self.get("status.json").json()["bearings"][at]
