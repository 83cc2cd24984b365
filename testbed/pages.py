"""Reading a report as a person would: in a browser, on a phone, a tablet and a laptop."""

import time

WIDTHS = (390, 768, 1280)
_FAULTS = """(() => {
  const faults = [], page = document.documentElement, all = (x) => document.querySelectorAll(x);
  const folded = all("details:not([open])");
  folded.forEach((details) => (details.open = true));
  if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
  while (texts.nextNode()) {
    const text = texts.currentNode.data.trim().replace(/\\s+/g, " ");
    const parent = texts.currentNode.parentElement;
    range.selectNode(texts.currentNode);
    const lines = text ? [...range.getClientRects()] : [];
    if (lines.length > 2 && text.length < 4 * lines.length) faults.push(`squeezed: ${text}`);
    const frame = (parent.closest("td, th, .scroll > *, section") ?? page).getBoundingClientRect();
    if (lines.some((line) => line.left < frame.left - 1 || line.right > frame.right + 1))
      faults.push(`overflows: ${text}`);
  }
  for (const tick of all(".x-ticks span + span")) {
    const [before, own] = [tick.previousSibling, tick].map((x) => x.getBoundingClientRect());
    if (before.right > own.left + 1) faults.push(`ticks overlap: ${tick.innerText}`);
  }
  for (const image of all("img")) if (!image.naturalWidth) faults.push(`broken: ${image.alt}`);
  folded.forEach((details) => (details.open = false));
  return faults;
})()"""


class Reader:
    def __init__(self, browser):
        self.browser, self.evaluate, self.text = browser, browser.evaluate, browser.text

    def open(self, path, width=WIDTHS[-1]):
        assert path.exists()
        self.browser.requests.clear()
        self.browser.errors.clear()
        self.url = path.as_uri()
        self.browser.open(self.url, width=width, height=900)
        deadline_s = time.monotonic() + 60
        while self.evaluate("[location.href, document.readyState]") != [self.url, "complete"]:
            assert time.monotonic() < deadline_s, "the page does not load"
            time.sleep(0.02)

    def resize(self, width, height=900):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.call("Emulation.setDeviceMetricsOverride", **metrics)
        drawn = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
        self.browser.call("Runtime.evaluate", expression=drawn, awaitPromise=True)

    def faults(self):
        """What is wrong with the open page, at any of the widths."""
        faults = []
        for width in WIDTHS:
            self.resize(width)
            faults += [f"{width} px: {fault}" for fault in self.evaluate(_FAULTS)]
        fetched = [x for x in self.browser.requests if x != self.url and not x.startswith("data:")]
        return [*faults, *fetched, *self.browser.errors]

    def read(self, path):
        """The text of a page, which must be sound at every width."""
        self.open(path)
        faults = self.faults()
        assert not faults, faults
        return self.text("body")

    def each(self, selector, expression="x.innerText"):
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map(x => {expression})")
