import { createReadStream } from 'node:fs';
import { after } from 'node:test';
import { LocalCluster } from '../../infra/local/cluster.js';
import type { Access } from '../../infra/local/kubeconfig.js';
import { kubectlFor, type Kubectl } from '../../infra/local/kubectl.js';
import { spareOptimising } from '../../shared/kube/transport.js';
import { Api } from './api.js';
import { Operator, type OperatorOptions, type Scope } from './operator.js';
import { testPath } from './tools.js';

export interface AuditEntry {
  stage: 'ResponseStarted' | 'ResponseComplete';
  verb: string;
  requestURI: string;
  userAgent?: string;
  user: { username: string };
  impersonatedUser?: { username: string };
  objectRef?: {
    apiGroup?: string;
    resource: string;
    subresource?: string;
    namespace?: string;
    name?: string;
  };
  responseStatus?: { code: number };
  requestReceivedTimestamp: string;
  stageTimestamp: string;
}

/** What the runner hands to each test file, as JSON in SOLOIST_TEST_CLUSTER. */
export type ClusterAddress = Pick<LocalCluster, 'dir' | 'kubeconfig' | 'auditLog' | 'access'>;

export function addressOf({ dir, kubeconfig, auditLog, access }: LocalCluster): ClusterAddress {
  return { dir, kubeconfig, auditLog, access };
}

export class TestCluster {
  readonly access: Access;
  /** The administrator's, as are `api` and `kubectl`. */
  readonly kubeconfig: string;
  readonly api: Api;
  readonly kubectl: Kubectl;

  constructor(
    readonly address: ClusterAddress,
    readonly path: string,
  ) {
    this.access = address.access;
    this.kubeconfig = address.kubeconfig;
    spareOptimising();
    this.api = new Api(address.access);
    this.kubectl = kubectlFor(this);
  }

  /** An operator of its own for one test. It is removed, with its processes, when `scope` ends. */
  operator(scope: Scope, options: OperatorOptions = {}): Promise<Operator> {
    return Operator.create(this, scope, options);
  }

  /** The audit log's lines that contain `text`. The administrator's reads are not logged. */
  audit(text = ''): Promise<AuditEntry[]> {
    return auditIn(this.address.auditLog, text);
  }
}

export async function auditIn(file: string, text = ''): Promise<AuditEntry[]> {
  const entries: AuditEntry[] = [];
  let halfWritten = '';
  for await (const chunk of createReadStream(file, 'utf8')) {
    const lines = (halfWritten + chunk).split('\n');
    halfWritten = lines.pop()!;
    for (const line of lines) if (line.includes(text)) entries.push(JSON.parse(line));
  }
  return entries;
}

/** The runner's cluster, or a new one when the file is run alone. Call it at the top of the file. */
export async function sharedCluster(): Promise<TestCluster> {
  const shared = process.env.SOLOIST_TEST_CLUSTER;
  return shared ? new TestCluster(JSON.parse(shared) as ClusterAddress, await testPath()) : ownCluster();
}

/** A cluster for tests that would disturb others; `control` kills, restarts and freezes its API server. */
export async function ownCluster(scope: Scope = { after }): Promise<TestCluster & { control: LocalCluster }> {
  const path = await testPath();
  const control = await LocalCluster.start({ path, audit: true });
  scope.after(() => control.stop());
  return Object.assign(new TestCluster(addressOf(control), path), { control });
}
