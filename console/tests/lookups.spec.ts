import { expect, look, test } from "./support";
import { act, button, confirm, dialog, drop, row } from "./support/ui";

test("a lookup is dropped as a file, searched, replaced and deleted", async ({ page }) => {
  await page.goto("/lookups");
  await button(page, "New lookup").click();
  await drop(page, "assets.csv", "\ufeffOwner,Hostname\r\n<b>ops</b>,WEB-1\r\nfinance,db-1\r\n");
  await page.getByLabel("Key column").fill("host");
  await page.getByLabel("Match").selectOption("any_case");
  await button(page, "Save").click();
  await expect(dialog(page).getByRole("alert")).toContainText("hostname");
  await look(page, "lookup-new");
  await page.getByLabel("Key column").fill("hostname");
  await confirm(page, "Save");
  await expect(row(page, "assets").getByRole("cell").nth(5)).toHaveText("2");
  await look(page, "lookups");

  await button(page, "assets").click();
  await page.getByLabel("Look up a value").fill("web-1");
  await expect(dialog(page)).toContainText("<b>ops</b>");
  await look(page, "lookup-find");
  await page.getByLabel("Look up a value").fill("web-2");
  await expect(dialog(page)).toContainText("No row matches");
  await confirm(page, "Close");

  await act(page, "assets", "Replace");
  await drop(page, "newer.csv", "owner,hostname\nops,web-2\n");
  await confirm(page, "Save");
  await expect(row(page, "assets").getByRole("cell")).toContainText(["hostname", "any case", "owner", "1"]);
  await act(page, "assets", "Delete");
  await confirm(page, "Delete");
  await expect(row(page, "assets")).toHaveCount(0);
});
