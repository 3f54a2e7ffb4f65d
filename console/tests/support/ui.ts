import { expect, type Page } from "@playwright/test";

export const button = (page: Page, name: string | RegExp) => page.getByRole("button", { name, exact: true });
export const tab = (page: Page, name: string) => page.getByRole("tab", { name, exact: true });
export const row = (page: Page, text: string) => page.getByRole("row").filter({ hasText: text });

/** The topmost one. */
export const dialog = (page: Page) => page.getByRole("dialog").last();

export async function act(page: Page, on: string, action: string) {
  await button(page, `Actions for ${on}`).click();
  await page.getByRole("menuitem", { name: action }).click();
}

/** Presses a button of the topmost dialog, and waits for that dialog to close. */
export async function confirm(page: Page, name: string) {
  const pressed = await dialog(page).getByRole("button", { name, exact: true }).elementHandle();
  await pressed.click();
  await expect.poll(() => pressed.evaluate((element) => element.isConnected)).toBe(false);
}

/** Drops a file on the page's drop zone. */
export async function drop(page: Page, name: string, content: Buffer | string) {
  const dataTransfer = await page.evaluateHandle(
    ({ name, bytes }) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(bytes)], name));
      return transfer;
    },
    { name, bytes: [...Buffer.from(content)] },
  );
  await page.locator(".file-drop").dispatchEvent("drop", { dataTransfer });
}

/** Drags a file or folder in from the disk. Only the browser itself can make such a drop. */
export async function dropPath(page: Page, path: string) {
  const { x, y } = (await page.locator(".file-drop").boundingBox())!;
  const browser = await page.context().newCDPSession(page);
  const data = { items: [], files: [path], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"] as const) {
    await browser.send("Input.dispatchDragEvent", { type, x: x + 20, y: y + 20, data });
  }
}
