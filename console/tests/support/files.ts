import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "@playwright/test";

const PYTHON = join(import.meta.dirname, "../../../.venv/bin/python");

/** Writes files into a folder of the running test's own, and gives its path. */
export function folderOf(name: string, files: Record<string, string | Buffer>): string {
  const folder = test.info().outputPath(name);
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

export function zipOf(folder: string): Buffer {
  execFileSync(PYTHON, ["-m", "zipfile", "--create", `${folder}.zip`, folder]);
  return readFileSync(`${folder}.zip`);
}

/** As Windows PowerShell saves text. */
export const asUtf16 = (text: string) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le");
