import { defineConfig } from "@playwright/test";
import tests from "../playwright.config";

export default defineConfig(tests, {
  testDir: ".",
  timeout: 900_000,
  reporter: "dot",
  use: { baseURL: process.env.DFE_URL },
});
