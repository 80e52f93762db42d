// What a visitor does in the console. Controls are found by their roles and labels, as a screen reader finds them.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import type { Locator } from "playwright-core";

import type { Tab } from "./tab.ts";

export async function signIn(tab: Tab, link: string): Promise<void> {
  await tab.expectStatus(401, () => tab.page.goto("/"));
  await tab.look("signed-out");
  await tab.page.goto(link);
  await tab.look("sign-in");
  await tab.press("Sign in");
  await tab.page.getByRole("heading", { name: "Inbox" }).waitFor();
}

export async function signOut(tab: Tab): Promise<void> {
  await tab.expectStatus(401, () => tab.press("Sign out"));
  await tab.sees("/console");
}

/** Opens each section that the visitor has, which must be just these. */
export async function tour(tab: Tab, visitor: string, ...sections: string[]): Promise<void> {
  assert.equal(await tab.page.getByRole("navigation", { name: "Sections" }).getByRole("link").count(), sections.length);
  for (const section of sections) {
    await tab.goTo(section);
    await tab.page.getByRole("heading", { name: section, level: 1 }).waitFor();
    if (section === "Health") {
      await tab.press("Run the checks");
      await tab.sees(/^Checked/);
    }
    await tab.look(`${visitor}-${section.toLowerCase()}`);
  }
  await tab.page.goto("/account");
  await tab.look(`${visitor}-account`);
  await tab.expectStatus(404, () => tab.page.goto("/nowhere"));
  await tab.look("not-found");
  await tab.follow(tab.page.getByRole("link", { name: "Go to the inbox" }));
}

export async function approveByKeyboard(tab: Tab, text: string): Promise<void> {
  const { keyboard } = tab.page;
  await tab.page.goto("/");
  await keyboard.press("Tab");
  assert(await isFocused(tab.page.getByRole("link", { name: "Skip to the content" })));
  await keyboard.press("Enter");
  const approve = tab.card(text).getByRole("button", { name: "Approve" });
  for (let presses = 0; !(await isFocused(approve)); presses++) {
    assert(presses < 60, "Tab never reaches the button");
    await keyboard.press("Tab");
  }
  assert.notEqual(await approve.evaluate((button) => getComputedStyle(button).outlineStyle), "none");
  await tab.navigate(() => keyboard.press("Enter"));
  await tab.isTold("Approved by");
  assert.equal(await tab.card(text).count(), 0);
}

export async function startReason(tab: Tab, text: string, reason: string): Promise<void> {
  await tab.goTo("Inbox");
  await tab.card(text).getByLabel("Reason for denying").pressSequentially(reason);
}

/** Waits, with no reload, for one card to arrive and another to close. */
export async function seeLiveUpdate(tab: Tab, arrived: string, closed: string): Promise<void> {
  await tab.card(arrived).waitFor();
  await tab.sees("No longer waiting", tab.card(closed));
  assert(await tab.card(closed).getByRole("button", { name: "Approve" }).isDisabled());
  await tab.look("inbox-updated");
}

/** Goes on typing wherever the focus is. Enter in the reason's field must deny, and never approve. */
export async function finishReason(tab: Tab, rest: string): Promise<void> {
  await tab.page.keyboard.type(rest);
  await tab.navigate(() => tab.page.keyboard.press("Enter"));
  await tab.isTold("Denied by");
}

export async function makeRuleFromCard(tab: Tab, text: string): Promise<void> {
  await tab.goTo("Inbox");
  await tab.press("Make a rule…", tab.card(text));
  await tab.look("card");
  for (const answer of ["This person", "Just this", "7 days"]) await tab.press(answer);
  await tab.isTold(/Rule \w+ is made/);
}

export async function reviewProposal(tab: Tab): Promise<void> {
  const { page } = tab;
  await tab.goTo("Inbox");
  await tab.follow(page.getByRole("link", { name: "Review the changes" }));
  await tab.sees("Changes CI");
  await tab.sees("Give a 10% discount");
  assert.equal(await page.locator(".file .path").first().textContent(), ".github/workflows/test.yml");
  const code = page.getByRole("table", { name: "Changes to shop/basket.py" });
  await code.locator(".keyword").first().waitFor();
  await code.locator("mark").first().waitFor();
  await tab.look("proposal");

  await tab.follow(page.getByRole("link", { name: "Show the diff of tests/catalogue.csv" }));
  await tab.follow(page.getByRole("link", { name: "Next" }));
  await tab.sees("SKU-1040");
  await tab.look("proposal-file");
  await tab.follow(page.getByRole("link", { name: "Proposal" }));
  await tab.press("Approve");
  await tab.isTold("Approved by");
}

export async function stopTask(tab: Tab, text: string, planItem: string): Promise<void> {
  await tab.goTo("Tasks");
  await tab.sees(planItem, tab.card(text));
  await tab.follow(tab.page.getByRole("link", { name: text }));
  await tab.look("story-running");
  await tab.goTo("Tasks");
  await tab.press("Stop", tab.card(text));
  await tab.isTold("is stopped");
}

export async function findPastRequest(tab: Tab, person: string, text: string): Promise<void> {
  await tab.goTo("Tasks");
  await tab.page.getByLabel("Person").fill(person);
  await tab.page.getByLabel("Outcome").selectOption("Answered");
  await tab.press("Filter");
  assert.equal(await tab.page.locator("#past").getByRole("cell", { name: "Refused" }).count(), 0);
  await tab.follow(tab.page.getByRole("link", { name: text }).first());
  await tab.sees("Request answered");
  await tab.look("story");
}

export async function makeRule(tab: Tab, account: string, host: string): Promise<void> {
  const form = tab.page.locator("#new");
  await tab.goTo("Rules");
  await form.getByLabel("For").fill("evryone");
  await form.getByLabel("Covering").fill(`host ${host}`);
  await form.getByLabel("Lasting").selectOption("1 day");
  await tab.expectStatus(422, () => tab.press("Make the rule"));
  await tab.sees("Did you mean", form);
  await tab.look("rules-mistake");
  await form.getByLabel("For").fill(account);
  await tab.press("Make the rule");
  await tab.isTold(/Rule \w+ is made/);
  await tab.sees("in 1 day", tab.row(host));
}

export async function renewAndRevokeRule(tab: Tab, host: string): Promise<void> {
  await tab.press("Renew", tab.row(host));
  await tab.sees("in 30 days", tab.row(host));
  await tab.press("Revoke", tab.row(host));
  await tab.isTold("revoke rule");
  assert.equal(await tab.row(host).count(), 0);
}

export async function acceptSuggestion(tab: Tab): Promise<void> {
  await tab.goTo("Rules");
  await tab.sees("would have spared");
  await tab.follow(tab.page.getByRole("button", { name: "Make this rule" }).first());
  await tab.isTold(/Rule \w+ is made/);
}

export async function tryRequest(tab: Tab, person: string, outcome: string): Promise<void> {
  await tab.goTo("Rules");
  await tab.page.getByLabel("This person").fill(person);
  await tab.page.getByLabel("Asked this").fill("Is the deploy finished?");
  await tab.press("Try it");
  await tab.isTold(outcome);
  await tab.look("rules-trial");
}

export async function managePeople(tab: Tab, guest: string, member: string): Promise<void> {
  await tab.goTo("People");
  await tab.press(`Admit ${guest}`);
  await tab.isTold("as member");
  await tab.follow(tab.page.getByRole("link", { name: `Manage ${member}` }));
  await tab.page.getByLabel("Group", { exact: true }).fill("support");
  await tab.press("Add to the group");
  await tab.isTold("group:support");
  await tab.press("Make a deputy");
  await tab.isTold("3 days");
  await tab.look("person");
}

export async function exportAudit(tab: Tab, person: string): Promise<void> {
  const { page } = tab;
  await tab.goTo("Audit");
  await tab.follow(page.getByRole("link", { name: "Older" }));
  await page.getByLabel("Person").fill(person);
  await page.getByRole("combobox", { name: "Event" }).selectOption("Card denied");
  await tab.press("Filter");
  const shown = await tab.row("Card denied").count();
  assert(shown > 0 && shown === (await page.locator("tbody tr").count()));
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Export CSV").click()]);
  const [header, ...rows] = (await readFile(await download.path(), "utf8")).trimEnd().split("\r\n");
  assert(header?.includes("time,event"));
  assert.equal(rows.length, shown);
  assert(rows.every((row) => row.includes('"card_denied"') && row.includes(`"${person}"`)), rows.join("\n"));

  await page.getByLabel("Person").fill("Nobody");
  await tab.press("Filter");
  await tab.sees("I don't know who", page.getByRole("alert"));
  await tab.look("audit-mistake");
}

function isFocused(element: Locator): Promise<boolean> {
  return element.evaluate((it) => it === document.activeElement);
}
