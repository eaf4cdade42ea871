"""Reading a report as text, and as a phone shows it."""

import base64
import json
import re
from xml.etree import ElementTree

# Whatever lies off the screen or is scrolled out of sight, any short word that is broken over two
# lines, and any picture so shrunk that its text is under 8 px.
_CUT = """
document.querySelectorAll('details').forEach(each => each.open = true);
const cut = [], width = document.documentElement.clientWidth;
for (const each of document.querySelectorAll('html, body *:not(svg, svg *, option)')) {
  const box = each.getBoundingClientRect();
  if (box.width && (box.left < 0 || box.right > width || each.scrollWidth > each.clientWidth + 1))
    cut.push(each.outerHTML.slice(0, 60));
}
const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
while (texts.nextNode())
  if (texts.currentNode.parentNode.tagName !== "SCRIPT")
  for (const word of texts.currentNode.data.matchAll(/\\b[a-z]{2,12}\\b/gi)) {
    const range = new Range();
    range.setStart(texts.currentNode, word.index);
    range.setEnd(texts.currentNode, word.index + word[0].length);
    if (range.getClientRects().length > 1) cut.push(word[0]);
  }
for (const each of document.images)
  if (11.3 * each.width / each.naturalWidth < 8) cut.push(each.alt);
return [width, cut];
"""


class Written:
    def __init__(self, result, path):
        self.status, self.errors, self.path = result.exit_code, result.stderr, path
        self.output = result.stdout
        self.html = path.read_text(encoding="utf-8") if path.exists() else ""
        self.text = _text(self.html)
        self.states = re.findall(r'class="verdict (\w+)"', self.html)
        table = "".join(re.findall(r'(?s)class="overview.*?<tbody>(.*?)</tbody>', self.html))
        self.rows = [_text(row) for row in table.split("<tr>")[1:]]
        records = re.findall(r'<script type="application/json">(.*?)</script>', self.html)
        self.viewers = [*map(json.loads, records)]
        self.trends = [each["trend"] for each in self.viewers if each["trend"]]
        self.takes = [each["takes"][each["shown"]] for each in self.viewers if each["takes"]]
        pictures = re.findall(r'alt="(.*?)" src="data:image/svg\+xml;base64,(.*?)"', self.html)
        # The words in each chart, by its title.
        self.charts = {
            title: [text.strip() for text in ElementTree.XML(base64.b64decode(svg)).itertext()]
            for title, svg in pictures
        }

    def cut_on_a_phone(self, browser):
        screen = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.get(self.path.as_uri())
        width, cut = browser.execute_script(_CUT)
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        assert width == 360
        return cut


def _text(html):
    return " ".join(re.sub(r"(?s)<style>.*?</style>|<script.*?</script>|<.*?>", " ", html).split())
