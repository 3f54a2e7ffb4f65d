import { ApiError } from "@/api/client";

/** A file's name for a title. One with no Latin letters or digits gets a random name. */
export function slug(title: string): string {
  const words = title
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{M}/gu, "")
    .match(/[a-z0-9]+/g);
  return words?.join("-").slice(0, 40).replace(/-$/, "") ?? Math.random().toString(36).slice(2, 10);
}

const MOST_SUFFIXES = 100;

/** Titles that differ can have one slug, so while `create` finds the name taken, it is given `-2`, `-3` and so on. */
export async function createUnderSlug(title: string, create: (name: string) => Promise<unknown>): Promise<string> {
  const stem = slug(title);
  for (let number = 1; ; number++) {
    const name = number === 1 ? stem : `${stem}-${number}`;
    try {
      await create(name);
      return name;
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 409) || number === MOST_SUFFIXES) throw error;
    }
  }
}
