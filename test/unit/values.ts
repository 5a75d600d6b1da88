// Plain values for the tests of pure rules.
import { started } from '../../functions/reconcile/run/next-record.js';
import { fingerprintOf } from '../../shared/due/fingerprint.js';
import { viewOf } from '../../shared/due/resource-view.js';
import type { Watch } from '../../shared/watches/watch.js';

export const SEED = { seed: 20261225, numRuns: 200 };

export const OWNER = {
  apiVersion: 'example.com/v1',
  kind: 'Widget',
  plural: 'widgets',
  namespace: 'north',
  name: 'w',
  uid: 'uid-w',
};
export const OURS = { apiVersion: OWNER.apiVersion, kind: OWNER.kind, name: OWNER.name, uid: OWNER.uid };
export const SIBLING = { ...OURS, name: 'other', uid: 'uid-other' };
export const STRANGER = { apiVersion: 'v1', kind: 'ConfigMap', name: 'c', uid: 'uid-c' };

export function watch(rest: Record<string, any> = {}): Watch {
  return {
    group: 'example.com',
    version: 'v1',
    kind: 'Widget',
    target: { type: 'playbook', path: '/playbook.yml' },
    vars: {},
    reconcilePeriodMs: 0,
    manageStatus: true,
    watchDependentResources: true,
    watchClusterScopedResources: false,
    watchAnnotationsChanges: false,
    snakeCaseParameters: true,
    markUnsafe: true,
    maxRunnerArtifacts: 20,
    blacklist: [],
    selector: { matchLabels: {}, matchExpressions: [] },
    ...rest,
    soloist: {
      concurrency: 1,
      minScale: 0,
      maxScale: 10,
      execution: 'service',
      wakeOnStatus: [],
      wakeOnRead: [],
      exposeCredential: false,
      ...rest.soloist,
    },
  };
}

export function widget(rest: Record<string, any> = {}) {
  const metadata = {
    name: 'w',
    namespace: 'north',
    uid: 'uid-w',
    resourceVersion: '1',
    generation: 1,
    ...rest.metadata,
  };
  return { apiVersion: OWNER.apiVersion, kind: OWNER.kind, spec: { size: 1 }, ...rest, metadata };
}

export function child(rest: Record<string, any> = {}) {
  const metadata = {
    name: 'settings',
    namespace: 'north',
    uid: 'uid-s',
    resourceVersion: '1',
    ownerReferences: [OURS],
    ...rest.metadata,
  };
  return { apiVersion: 'v1', kind: 'ConfigMap', data: { a: '1' }, ...rest, metadata };
}

export function liveOf(resource: any, children: any[], judged: any, revision = 'r1') {
  return {
    resource: viewOf(resource, judged),
    revision,
    child({ name }: { name: string }) {
      const found = children.find(({ metadata }) => metadata.name === name);
      return found ? fingerprintOf(found) : ('absent' as const);
    },
  };
}

/** The record of `widget()` as its first run begins. */
export function startedRecord() {
  const view = viewOf(widget(), { watch: watch(), periodMs: 0, hasStatus: true });
  const run = { id: 'first', startedAt: 0, cause: 'first run' };
  return started(undefined, { resource: OWNER, view, revision: 'r1', run, isChange: true });
}
