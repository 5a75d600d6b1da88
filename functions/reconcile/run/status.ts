// A run's conditions: which generation they speak of, and what happens when the cluster refuses them.
import { differingParts } from '../../../shared/due/fingerprint.js';
import { resourceParts } from '../../../shared/due/resource-view.js';
import { hasStatus } from '../../../shared/kube/client.js';
import type { KubeObject } from '../../../shared/kube/objects.js';
import type { Ledger } from '../children/ledger.js';
import type { Phase } from '../../../shared/resource/conditions.js';
import type { KubernetesEvents } from '../../../shared/resource/kubernetes-events.js';
import type { ResourceWriter } from '../../../shared/resource/writer.js';
import type { Survey } from '../survey.js';

interface Reporting {
  survey: Survey;
  writer: ResourceWriter;
  ledger: Ledger;
  events: KubernetesEvents;
}

/** A status that the cluster refuses is no reason to fail a run, or to repeat it. */
export async function setConditions(
  { survey, writer, ledger, events }: Reporting,
  phase: Phase,
): Promise<void> {
  if (!survey.subject.watch.manageStatus) return;
  // The playbook's own writes may have raised the generation. If anyone else's did, the next run speaks of that one.
  const generationOf = (latest: KubeObject): number | undefined => {
    const unchanged = differingParts(ledger.parts, resourceParts(latest, survey.judged)).length === 0;
    return (unchanged ? latest : survey.resource).metadata.generation;
  };
  try {
    await writer.setConditions(phase, generationOf);
  } catch (error) {
    if (!hasStatus(error, 400, 403, 413, 422)) throw error;
    const remedy =
      error.status === 403
        ? `Grant update on ${survey.kind.plural}/status`
        : "Allow status.conditions in the CRD's schema";
    events.warnOnce(
      'StatusRefused',
      `The conditions cannot be written: ${error.message}. ${remedy}, or set manageStatus: false.`,
    );
  }
}
