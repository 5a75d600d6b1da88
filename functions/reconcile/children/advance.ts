// How a run's own write moves a fingerprint on. A field that someone else had changed before it is left as it was
// recorded, so their edit still shows as a difference when the run has ended.
import { partOf, type Fingerprint, type Parts } from '../../../shared/due/fingerprint.js';
import type { Child } from '../../../shared/records/record.js';

export function advance(known: Parts, before: Parts, after: Parts, moves: (field: string) => boolean): Parts {
  const next = Object.keys({ ...known, ...after }).map((field) => {
    const isOwn = moves(field) && partOf(known, field) === partOf(before, field);
    return [field, partOf(isOwn ? after : known, field)] as const;
  });
  return Object.fromEntries(next.filter((entry): entry is [string, string] => entry[1] !== undefined));
}

export function advanceChild(known: Child, before: Fingerprint, fresh: Child, onlyStatus: boolean): Child {
  if (known.instance !== before.instance) return known;
  // Another version of the kind has other fields, so its hashes cannot be compared with ours.
  if (known.apiVersion !== fresh.apiVersion) return fresh;
  const lost = known.marks?.filter((mark) => !before.marks.includes(mark)) ?? [];
  const marks = [...new Set([...(fresh.marks ?? []), ...lost])];
  return {
    ...fresh,
    parts: advance(known.parts, before.parts, fresh.parts, () => !onlyStatus),
    marks: marks.length > 0 ? marks : undefined,
    status: known.status === before.status ? fresh.status : known.status,
    ended: known.ended,
    outsiders: known.outsiders ?? fresh.outsiders,
    fields: fresh.fields && [
      ...new Set([
        ...fresh.fields,
        ...(known.fields ?? []).filter((field) => !before.fields?.includes(field)),
      ]),
    ],
  };
}
