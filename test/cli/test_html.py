"""The HTML page, in Chromium."""
import os
import shutil
import unittest

from reports import ReportTest, crash, finding, full_incident, native
from test_formats import HOSTILE

QUIET = ("--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
         "--disable-sync")


@unittest.skipUnless(shutil.which("chromium") and shutil.which("chromedriver"), "needs chromium and chromedriver")
class PageTest(ReportTest):
    @classmethod
    def setUpClass(cls):
        from selenium import webdriver
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in ["--headless", *QUIET.split()] + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
        cls.browser = webdriver.Chrome(service=service, options=options)
        cls.addClassCleanup(cls.browser.quit)

    def show(self, *incidents, width=1200, scheme="light"):
        page = self.scratch / f"{scheme}-{width}.html"
        page.write_text(self.render("html", *incidents))
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                     {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                     {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False})
        self.browser.get(page.as_uri())

    def select(self, selector):
        return self.browser.find_elements("css selector", selector)

    def evaluate(self, expression):
        return self.browser.execute_script(f"return {expression}")

    def test_names_stay_text_and_nothing_is_fetched(self):
        trap = finding("trap", upstream={"url": "javascript:alert(1)"})
        self.show(full_incident(HOSTILE), crash("log", native(HOSTILE, 1), findings=[trap]))
        self.assertEqual(self.select("script, img, a[href^=javascript]"), [])
        self.assertIn("<script>window.ran=1</script>", self.select("article")[0].text)
        self.assertEqual(self.evaluate("performance.getEntriesByType('resource').length"), 0)
        self.assertEqual(self.browser.get_log("browser"), [])

    def test_the_table_leads_to_a_group_whose_stacks_fold(self):
        self.show(full_incident(), crash("log", native("libcodec.so", 0x10, "decode"), path="z.log"))
        self.select("nav a")[1].click()
        stack = self.select("article:target details pre")[0]
        self.assertIn("decode+0x0", stack.text)
        self.select("article:target summary")[0].click()
        self.assertFalse(self.evaluate("document.querySelector('article:target details pre').checkVisibility()"))

    def test_the_lock_cycle_is_drawn(self):
        self.show(full_incident())
        self.assertEqual([name.text for name in self.select(".cycle .thread .name")], ["worker", "billing", "auditing"])
        self.assertEqual((len(self.select(".cycle .lock")), len(self.select(".cycle .arrow"))), (3, 6))

    def test_treemap_areas_follow_sizes(self):
        self.show(full_incident())
        big, small, inner = (tile.rect for tile in self.select(".tile"))
        self.assertAlmostEqual(big["width"] * big["height"] / (small["width"] * small["height"]), 3, delta=0.05)
        for start, size in ("x", "width"), ("y", "height"):
            self.assertTrue(big[start] < inner[start] < inner[start] + inner[size] < big[start] + big[size])

    def test_light_and_dark(self):
        def brightness(part):
            return sum(self.evaluate(f"getComputedStyle(document.body).{part}.match(/\\d+/g).map(Number)")[:3]) / 3
        for scheme, sign in ("light", 1), ("dark", -1):
            self.show(full_incident(), scheme=scheme)
            self.assertGreater(sign * (brightness("backgroundColor") - brightness("color")), 150)

    def test_a_phone_needs_no_sideways_scrolling(self):
        self.show(full_incident("x" * 300), crash("log", native("libx.so", 1)), width=380)
        self.assertLessEqual(self.evaluate("document.documentElement.scrollWidth"), 380)
