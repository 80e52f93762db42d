// A browser tab on the console, which notes all that must never happen there.

import assert from "node:assert/strict";
import { join } from "node:path";
import type { Browser, Locator, Page } from "playwright-core";

const PHONE_BREAKPOINT = 768;

export class Tab {
  readonly page: Page;
  private readonly width: number;
  private complaints: string[] = [];

  private constructor(page: Page, home: string, width: number) {
    this.page = page;
    this.width = width;
    page.on("console", (message) => {
      if (["error", "warning"].includes(message.type())) this.complaints.push(message.text());
    });
    page.on("pageerror", (error) => this.complaints.push(error.message));
    page.context().on("request", (request) => {
      if (new URL(request.url()).origin !== new URL(home).origin) this.complaints.push(`asked for ${request.url()}`);
    });
  }

  static async open(browser: Browser, home: string, width: number): Promise<Tab> {
    const isPhone = width < PHONE_BREAKPOINT;
    const viewport = { width, height: isPhone ? 740 : 800 };
    const context = await browser.newContext({ baseURL: home, viewport, hasTouch: isPhone, reducedMotion: "reduce" });
    context.setDefaultTimeout(60_000);
    return new Tab(await context.newPage(), home, width);
  }

  /** Fails if the browser has complained, or if the page is wider than the screen. */
  async check(): Promise<void> {
    assert.deepEqual(this.complaints, [], `on ${this.page.url()}`);
    const width = await this.page.evaluate(() => document.documentElement.scrollWidth);
    assert(width <= this.width, `${this.page.url()} is ${width} pixels wide`);
  }

  /** Makes a move that must be answered with this error status, which Chromium logs. */
  async expectStatus(status: number, move: () => Promise<unknown>): Promise<void> {
    await this.check();
    await Promise.all([this.page.waitForResponse((response) => response.status() === status), move()]);
    await this.page.waitForLoadState();
    this.complaints = this.complaints.filter((complaint) => !complaint.includes(`a status of ${status}`));
  }

  /** Checks the page, and saves it in light and in dark. */
  async look(name: string): Promise<void> {
    await this.page.waitForLoadState();
    await this.check();
    for (const colorScheme of ["dark", "light"] as const) {
      await this.page.emulateMedia({ colorScheme });
      await this.screenshot(`${name}-${colorScheme}`);
    }
  }

  async screenshot(name: string): Promise<void> {
    const folder = process.env.SAYSO_TEST_SCREENSHOTS;
    if (folder) await this.page.screenshot({ path: join(folder, `${this.width}-${name}.png`), fullPage: true });
  }

  /** Opens a section from the navigation. */
  async goTo(section: string): Promise<void> {
    await this.follow(this.page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name: section }));
  }

  /** Clicks a link or a button, and waits for the page that it leads to. */
  async follow(target: Locator): Promise<void> {
    await this.navigate(() => target.click());
  }

  async navigate(move: () => Promise<unknown>): Promise<void> {
    await Promise.all([this.page.waitForEvent("load"), move()]);
  }

  async press(name: string, within: Page | Locator = this.page): Promise<void> {
    await this.follow(within.getByRole("button", { name }));
  }

  async sees(text: string | RegExp, within: Page | Locator = this.page.getByRole("main")): Promise<void> {
    await within.getByText(text).filter({ visible: true }).first().waitFor();
  }

  /** Waits for the notice that says what an action did. */
  async isTold(text: string | RegExp): Promise<void> {
    await this.page.getByRole("status").filter({ hasText: text }).waitFor();
  }

  card(text: string): Locator {
    return this.page.getByRole("article").filter({ hasText: text });
  }

  row(text: string): Locator {
    return this.page.getByRole("row").filter({ hasText: text });
  }
}
