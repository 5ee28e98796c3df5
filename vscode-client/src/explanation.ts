/** What Explain Traceback reads, and what it says. */

interface Rule {
  code: string;
  name: string;
  page: string;
}

interface Finding extends Rule {
  uri: string;
  range: { start: { line: number; character: number } };
  message: string;
  advice: string;
}

export interface Explanation {
  findings: Finding[];
  rules: Rule[];
  note: string;
}

const FAILURE = /Traceback \(most|File ".+", line \d|(Error|Exception|Warning|Unsupported):/;

/** Code that happens to be selected must not hide a traceback on the clipboard. A browser asks before that is read. */
export async function logOf(selection: string, readClipboard: () => PromiseLike<string>): Promise<string | undefined> {
  const texts = [selection, FAILURE.test(selection) ? "" : await readClipboard()].filter((text) => text.trim());
  return texts.find((text) => FAILURE.test(text)) ?? texts[0];
}

export function summary({ findings: [found], rules, note }: Explanation): string {
  const named = rules.map((rule) => `${rule.code} ${rule.name}`).join(", ");
  const sentences = found
    ? [`${found.code} ${found.name}: ${found.message}`, found.advice && `Fix: ${found.advice}.`]
    : [named ? `No line was found. The error matches ${named}.` : "No line was found, and no rule matches this error.", note];
  // A notification makes a link of `[text](command:...)`, and these sentences quote the user's code and log.
  return sentences.filter(Boolean).join(" ").replaceAll("](", "]\u200b(");
}
