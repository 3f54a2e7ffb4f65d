import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const nonce = document.querySelector<HTMLMetaElement>("meta[name=style-nonce]")?.content ?? "";

export const theme = [
  EditorView.cspNonce.of(nonce),
  EditorView.theme({
    "&": { flex: 1, minWidth: 0, fontSize: "12.5px" },
    "&.cm-focused": { outline: "none" },
    ".cm-scroller": { fontFamily: "var(--mono)", fontVariantLigatures: "none", lineHeight: 1.6 },
    ".cm-content": { caretColor: "var(--text)", padding: "5px 0" },
    ".cm-line": { padding: "0 10px" },
    ".cm-gutters": { background: "var(--sunken)", color: "var(--muted)", border: "none" },
    ".cm-placeholder": { color: "var(--muted)" },
    ".cm-tooltip, .cm-panels": { background: "var(--surface)", color: "var(--text)" },
    ".cm-tooltip": { border: "1px solid var(--border)", borderRadius: "6px", boxShadow: "var(--shadow)" },
    ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--mono)", maxHeight: "18em" },
    ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "4px 10px" },
    ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent-soft)", color: "var(--text)" },
    ".cm-completionDetail": { color: "var(--muted)", fontStyle: "normal", marginLeft: "1.5em" },
    ".cm-lintRange-error": { background: "var(--danger-soft)", textDecoration: "underline wavy var(--danger)" },
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: [tags.keyword, tags.operatorKeyword, tags.bool, tags.null], color: "var(--syntax-keyword)" },
      { tag: [tags.propertyName, tags.typeName], color: "var(--syntax-key)" },
      { tag: tags.string, color: "var(--syntax-string)" },
      { tag: tags.number, color: "var(--syntax-number)" },
      { tag: tags.comment, color: "var(--muted)" },
    ]),
  ),
];
