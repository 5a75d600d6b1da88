// What `ready` and `prune` need to do to a watch's children. `render` grants it, and `check --cluster` asks for it.
import type { GroupVersionKind } from '../../shared/kube/kinds.js';
import type { Watch } from '../../shared/watches/watch.js';

export interface ChildNeed {
  setting: 'ready' | 'prune';
  kind: GroupVersionKind;
  verbs: string[];
}

/** The kinds with a rule of their own that playbooks commonly make. Which ones a playbook does make, only a run shows. */
const JUDGED: GroupVersionKind[] = [
  ...['Deployment', 'StatefulSet', 'DaemonSet'].map((kind) => ({ group: 'apps', version: 'v1', kind })),
  { group: 'batch', version: 'v1', kind: 'Job' },
  ...['Pod', 'PersistentVolumeClaim', 'Service'].map((kind) => ({ group: '', version: 'v1', kind })),
];

export function childNeeds({ soloist: { ready, prune = [] }, blacklist }: Watch): ChildNeed[] {
  const judged = JUDGED.filter(
    ({ group, kind }) => ready && !blacklist.some((one) => one.group === group && one.kind === kind),
  );
  return [
    ...judged.map((kind): ChildNeed => ({ setting: 'ready', kind, verbs: ['get', 'list', 'watch'] })),
    ...prune.map((kind): ChildNeed => ({ setting: 'prune', kind, verbs: ['get', 'delete'] })),
  ];
}
