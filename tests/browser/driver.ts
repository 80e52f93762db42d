// Does jobs in Chromium for tests/browser.rs. It reads one job a line, as a JSON array of its name and arguments, and
// answers each with a line. A job that fails, or during which the browser complains, ends it with an error.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

import * as jobs from "./jobs.ts";
import { Tab } from "./tab.ts";

const [home, width] = process.argv.slice(2);
assert(home && width, "usage: driver.ts <the console's address> <width>");

const browser = await chromium.launch({
  executablePath: process.env.SAYSO_TEST_CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim(),
  // No name is resolved, so Chromium can't call home.
  args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
try {
  const tab = await Tab.open(browser, home, Number(width));
  const known: Record<string, (tab: Tab, ...args: string[]) => Promise<void>> = jobs;
  for await (const line of createInterface({ input: process.stdin })) {
    const [name, ...args]: [string, ...string[]] = JSON.parse(line);
    const job = known[name];
    assert(job, `there is no job ${name}`);
    await job(tab, ...args).catch(async (error: unknown) => {
      await tab.screenshot(`failed-${name}`);
      throw error;
    });
    await tab.check();
    console.log("done");
  }
} finally {
  await browser.close();
}
