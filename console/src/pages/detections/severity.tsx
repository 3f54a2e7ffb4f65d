import type { Schemas } from "@/api/client";
import { Badge, type Tone } from "@/ui";

export type Severity = Schemas["RuleStatus"]["severity"];

const TONES: Record<Severity, Tone> = {
  critical: "danger",
  high: "danger",
  medium: "warning",
  low: "info",
  informational: "neutral",
};

export const SEVERITIES = Object.keys(TONES) as Severity[];

export function SeverityBadge({ severity }: { severity: Severity }) {
  return <Badge tone={TONES[severity]}>{severity}</Badge>;
}
