/** A file's name for a title. One with no Latin letters or digits gets a random name. */
export function slug(title: string): string {
  const words = title
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{M}/gu, "")
    .match(/[a-z0-9]+/g);
  return words?.join("-").slice(0, 40).replace(/-$/, "") ?? Math.random().toString(36).slice(2, 10);
}
