import { isMap, type KubeObject } from '../kube/objects.js';
import { parseDuration } from '../watches/duration.js';
import { matches } from '../watches/selector.js';
import type { Watch } from '../watches/watch.js';
import { annotationMistake, PAUSED, PERIOD, RUN_NOW } from '../contract/annotations.js';
import { contentParts, hash, type Parts } from './fingerprint.js';

const CONDITION_TYPES = ['Running', 'Successful', 'Failure'];

/** A watch, with what the flags and the cluster add to it. */
export interface Judged {
  watch: Watch;
  /** The watch's period, else the flag's. Zero is never. */
  periodMs: number;
  /** The kind has a `status` subresource. */
  hasStatus: boolean;
}

/** All that `due` needs to know of a resource. */
export interface ResourceView {
  uid: string;
  parts: Parts;
  /** A hash of the run-now annotation. */
  runNow?: string;
  deleting: boolean;
  /** It bears the watch's finalizer. */
  finalizer: boolean;
  paused: boolean;
  selected: boolean;
  periodMs: number;
}

export function viewOf(resource: KubeObject, judged: Judged): ResourceView {
  const { uid, labels, annotations = {}, finalizers = [], deletionTimestamp } = resource.metadata;
  const { watch } = judged;
  const { [PERIOD]: period = '', [RUN_NOW]: runNow, [PAUSED]: paused } = annotations;
  return {
    uid,
    parts: resourceParts(resource, judged),
    runNow: runNow === undefined ? undefined : hash(uid, runNow, 8),
    deleting: deletionTimestamp !== undefined,
    finalizer: watch.finalizer !== undefined && finalizers.includes(watch.finalizer.name),
    paused: paused === 'true',
    selected: matches(watch.selector, labels),
    periodMs: parseDuration(period) ?? judged.periodMs,
  };
}

export function resourceParts(resource: KubeObject, { watch, hasStatus }: Judged): Parts {
  const { uid, generation, labels, annotations = {}, deletionTimestamp } = resource.metadata;
  const parts = contentParts(resource);
  // An edit and its undoing leave the content as it was, but the conditions must still reach the new generation.
  // Beginning a deletion raises it too, and without the subresource so does our own write of the status.
  if (generation !== undefined && hasStatus && !deletionTimestamp) parts.generation = `${generation}`;
  if (generation === undefined) {
    parts.labels = hash(uid, labels);
    parts.status = hash(uid, othersStatus(resource.status));
  }
  if (generation === undefined || watch.watchAnnotationsChanges) {
    parts.annotations = hash(
      uid,
      Object.entries(annotations).filter(([key]) => key !== PAUSED && key !== RUN_NOW),
    );
  }
  // So that correcting the annotation is a change.
  if (annotationMistake(resource)) parts.settings = 'mistaken';
  return parts;
}

function othersStatus(status: unknown): unknown {
  const { conditions, ...rest } = isMap(status) ? status : {};
  const list = Array.isArray(conditions) ? (conditions as { type: string }[]) : [];
  return [rest, list.filter(({ type }) => !CONDITION_TYPES.includes(type))];
}
