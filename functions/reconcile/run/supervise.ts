import { readFile } from 'node:fs/promises';
import { MAX_LOGS } from '../../../shared/contract/annotations.js';
import { identityOf, type KubeObject } from '../../../shared/kube/objects.js';
import { formatDuration } from '../../../shared/watches/duration.js';
import type { RunOutcome } from '../ansible/process/invocation.js';
import { Masker } from '../logs/masker.js';
import { refusedFields, templatedFields } from '../ansible/variables.js';
import type { Running } from './conclude.js';
import { fenced } from './lock.js';
import { countIn, play } from './through-proxy.js';
import type { Instance } from './instance.js';
import type { Survey } from '../survey.js';

const MAX_TIMER_MS = 2 ** 31 - 1;

/** Plays the playbook, with its log kept, until it ends or a time-out, a lost lock or a shutdown ends it. */
export async function execute(
  instance: Instance,
  running: Running,
  shutdown: AbortSignal,
): Promise<RunOutcome> {
  const { id, survey, lock, events, log } = running;
  const { subject, resource } = survey;
  const warn = events.warnOnce.bind(events);
  warnOfSpec(survey, warn);
  const masker = new Masker();
  const keep = countIn(resource, MAX_LOGS, { warn }) ?? subject.watch.maxRunnerArtifacts;
  const output = instance.runLogs.open(identityOf(resource), id, keep, masker);

  // Not AbortSignal.any: on Node 20 it leaves something behind on the long-lived signal for every run.
  const abort = new AbortController();
  const end = (): void => abort.abort();
  for (const signal of [shutdown, lock.signal]) {
    if (signal.aborted) end();
    signal.addEventListener('abort', end, { signal: abort.signal });
  }
  const { timeoutMs } = subject.watch.soloist;
  const timer = timeoutMs
    ? setTimeout(() => abort.abort('timeout'), Math.min(timeoutMs, MAX_TIMER_MS))
    : undefined;
  try {
    const result = await play(
      {
        ...running,
        ...survey,
        resource: withOurWrites(resource, running.writer.latest),
        engine: instance.engine,
        options: instance.options,
        upstream: fenced(instance.connection.transport, lock),
        masker,
        warn,
        onOutput: (chunk) => output.write(chunk),
        recordMetric: (body) => instance.metrics.recordUserMetric(body),
      },
      abort.signal,
    );
    if (!result.failure || abort.signal.reason !== 'timeout') return result;
    const where = result.failure.task ? ` in task "${result.failure.task}"` : '';
    const message = `The run timed out after ${formatDuration(timeoutMs ?? 0)}${where}. Raise soloist.timeout in its watch if it needs longer.`;
    return { ...result, failure: { ...result.failure, message } };
  } finally {
    end();
    clearTimeout(timer);
    await output.close();
    log.debug({ path: output.path }, 'run log');
    if (instance.options.debugLogs)
      log.info({ output: await readFile(output.path, 'utf8').catch(() => '') }, 'ansible output');
  }
}

/** A playbook may send its resource back, so it needs our resourceVersion; but only with the content that was judged. */
function withOurWrites(resource: KubeObject, latest: KubeObject | undefined): KubeObject {
  const { generation } = resource.metadata;
  return latest && generation !== undefined && latest.metadata.generation === generation ? latest : resource;
}

function warnOfSpec(
  { subject: { watch }, resource }: Survey,
  warn: (reason: string, message: string) => void,
): void {
  const templated = watch.markUnsafe ? templatedFields(resource) : [];
  if (templated.length > 0) {
    warn(
      'TemplateInSpec',
      `{{ or {% in ${templated.join(', ')} stays text and is not evaluated. If the playbook relies on that, set markUnsafe: false in its watch.`,
    );
  }
  const refused = refusedFields(watch, resource);
  if (refused.length > 0) {
    warn(
      'VariableRefused',
      `${refused.join(', ')} would choose how Ansible connects or what it executes, so it is not made a variable. Set it under vars in the watch.`,
    );
  }
}
