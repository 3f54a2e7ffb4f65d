const USE_CASES = {
  dimension: { label: "Dimension (few values)", on: "string integer boolean enum ip uuid" },
  exact_match: { label: "Exact match (many values)", on: "string integer ip uuid" },
  range: { label: "Range", on: "integer float timestamp datetime date ip" },
  word_search: { label: "Word search", on: "string text" },
  substring_search: { label: "Substring search", on: "string text" },
  key_search: { label: "Key search", on: "map" },
};

/** The indexes that a column of this type can have, each with its label. */
export function indexesFor(type: string): Record<string, string> {
  const fitting = Object.entries(USE_CASES).filter(([, { on }]) => on.split(" ").includes(type));
  return { none: "No index", ...Object.fromEntries(fitting.map(([name, { label }]) => [name, label])) };
}
