/** The text of a file as editors save it: UTF-8, or UTF-16 with a byte-order mark, and with any line endings. */
export function textOf(bytes: Buffer): string {
  const mark = bytes.subarray(0, 2).toString('hex');
  const encoding = mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8';
  return new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, '\n');
}

/** Names a tab or a no-break space on the line, which an editor does not show. */
export function blankHint(text: string, offset: number): string | undefined {
  const [line = ''] = text.slice(text.slice(0, offset).lastIndexOf('\n') + 1).split('\n', 1);
  if (/^[ -]*\t/.test(line)) return 'indent with spaces, not tabs';
  return line.includes('\u00a0') ? 'this line holds a no-break space; type an ordinary one' : undefined;
}
