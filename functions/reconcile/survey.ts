import { servedAs, type Live } from '../../shared/due/due.js';
import { fingerprintOf } from '../../shared/due/fingerprint.js';
import type { Operator, Subject } from '../../shared/operator/operator.js';
import type { Child } from '../../shared/records/record.js';
import { viewOf, type Judged } from '../../shared/due/resource-view.js';
import { ApiError, type Kube } from '../../shared/kube/client.js';
import type { ApiKind } from '../../shared/kube/discovery.js';
import type { KubeObject } from '../../shared/kube/objects.js';
import { readWatched } from '../../shared/kube/read.js';
import type { Entry } from '../../shared/records/store.js';
import type { Sighting } from './children/ledger.js';

const READS_AT_ONCE = 16;

/** One resource, as live reads show it. */
export interface Survey {
  subject: Subject;
  kind: ApiKind;
  judged: Judged;
  resource: KubeObject;
  entry: Entry | undefined;
  children: Sighting[];
  /** The kinds of `wakeOnRead` that the cluster has. */
  inputKinds: ApiKind[];
  live: Live;
}

/** What is known before the children are read. */
export type Found = Pick<Survey, 'subject' | 'kind' | 'resource' | 'entry'>;

export async function takeSurvey(
  { connection: { kube, discovery } }: Operator,
  found: Found,
): Promise<Survey> {
  const { subject, kind, resource, entry } = found;
  const judged = { watch: subject.watch, periodMs: subject.periodMs, hasStatus: kind.hasStatus };
  const children = await sightAll(kube, entry?.record?.children ?? []);
  const served = await Promise.all(subject.watch.soloist.wakeOnRead.map((input) => discovery.find(input)));
  const inputKinds = served.filter((one) => one !== undefined);
  const sightings = new Map(children.map(({ child, live }) => [child, live]));
  const child: Live['child'] = (wanted) => {
    const live = sightings.get(wanted) ?? 'unknown';
    return typeof live === 'string' ? live : fingerprintOf(live);
  };
  const live = {
    resource: viewOf(resource, judged),
    revision: subject.revision,
    child,
    inputKinds: servedAs(inputKinds),
  };
  return { ...found, judged, children, inputKinds, live };
}

async function sightAll(kube: Kube, children: Child[]): Promise<Sighting[]> {
  const sightings: Sighting[] = [];
  for (let start = 0; start < children.length; start += READS_AT_ONCE) {
    sightings.push(
      ...(await Promise.all(children.slice(start, start + READS_AT_ONCE).map((child) => sight(kube, child)))),
    );
  }
  return sightings;
}

async function sight(kube: Kube, child: Child): Promise<Sighting> {
  try {
    return { child, live: (await readWatched(kube, child, child)) ?? 'absent' };
  } catch (error) {
    // One kind that is forbidden or broken must not stop the resource's runs.
    if (error instanceof ApiError) return { child, live: 'unknown' };
    throw error;
  }
}
