// A few words by which a person knows an input: a mail's subject, or else how it starts.

const LONGEST = 100;

export function titleOf(input) {
  const entries = Object.entries(input);
  const parts = entries.map(([name, value]) => (name === "text" ? value : `${name}: ${value}`));
  const title = ((entries.length === 1 && subjectOf(entries[0][1])) || parts.join(", ")).trim();
  if (title.length <= LONGEST) return title;
  return `${title.slice(0, LONGEST).replace(/\s+\S*$|\p{Surrogate}$/u, "")}…`;
}

function subjectOf(text) {
  const [headers] = text.trimStart().split("\n\n", 1);
  const subject = headers.match(/^subject:(.*(?:\n[ \t].*)*)/im)?.[1].replace(/\s+/g, " ").trim();
  return subject?.replace(/=\?([\w-]+)\?([bq])\?([^?]*)\?=(?: (?==\?))?/gi, decodeWord);
}

/** A header's words outside ASCII come as =?utf-8?B?...?= or =?utf-8?Q?...?=. */
function decodeWord(word, charset, encoding, content) {
  const unquote = (_, hex) => (hex ? String.fromCharCode(parseInt(hex, 16)) : " ");
  try {
    const bytes = /b/i.test(encoding) ? atob(content) : content.replace(/_|=(\w\w)/g, unquote);
    return new TextDecoder(charset).decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
  } catch {
    return word;
  }
}
