/** The command lines of the control plane. Paths are relative to the cluster's folder, where each one runs. */
import { generateKeyPairSync } from 'node:crypto';

// etcd has no login here, so it listens on sockets in the private folder. It wants their names to look like host:port.
const ETCD_URL = 'unix://etcd:0';
const PEER_URL = 'unix://peer:0';

const CONTROLLERS = [
  'garbagecollector',
  'namespace',
  'serviceaccount',
  'serviceaccount-token',
  'clusterrole-aggregation',
  'deployment',
  'replicaset',
  'job',
  'pvc-protection',
];

/** Go then collects less often, and no second thread spins for work. The operator beside it needs the CPU more. */
export const THRIFT = { GOGC: '300', GOMAXPROCS: '1' };

export const AUDIT_LOG = 'audit.log';
export const CERTIFICATE = 'certs/apiserver.crt';
export const KUBECONFIG = 'kubeconfig';

export function inputFiles(adminToken: string): Record<string, string> {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return {
    'accounts.key': privateKey.export({ type: 'sec1', format: 'pem' }).toString(),
    'tokens.csv': `${adminToken},admin,admin,system:masters\n`,
    'audit-policy.json': JSON.stringify({
      apiVersion: 'audit.k8s.io/v1',
      kind: 'Policy',
      omitStages: ['RequestReceived'],
      rules: [
        { level: 'None', users: ['system:apiserver'] },
        { level: 'None', users: ['admin'], verbs: ['get', 'list', 'watch'] },
        { level: 'Metadata' },
      ],
    }),
  };
}

export function etcdArgs(): string[] {
  return [
    // The API server cannot ask this version of etcd for its progress. Without this flag, a watch that names no
    // resourceVersion gets a 504 after 3 s.
    '--experimental-watch-progress-notify-interval=2s',
    '--data-dir=etcd-data',
    `--listen-client-urls=${ETCD_URL}`,
    `--advertise-client-urls=${ETCD_URL}`,
    `--listen-peer-urls=${PEER_URL}`,
    `--initial-advertise-peer-urls=${PEER_URL}`,
    `--initial-cluster=default=${PEER_URL}`,
    '--unsafe-no-fsync',
  ];
}

export function apiServerArgs(port: number, audit: boolean): string[] {
  return [
    `--etcd-servers=${ETCD_URL}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    `--secure-port=${port}`,
    '--endpoint-reconciler-type=none',
    '--cert-dir=certs',
    '--authorization-mode=RBAC',
    '--token-auth-file=tokens.csv',
    '--service-account-issuer=https://kubernetes.default.svc',
    '--service-account-key-file=accounts.key',
    '--service-account-signing-key-file=accounts.key',
    '--service-cluster-ip-range=10.96.0.0/16',
    '--kubelet-preferred-address-types=InternalIP',
    '--allow-privileged',
    ...(audit ? ['--audit-policy-file=audit-policy.json', `--audit-log-path=${AUDIT_LOG}`] : []),
    // The default of 100 MB would rotate the log under its reader.
    '--audit-log-maxsize=100000',
  ];
}

export function controllerManagerArgs(controllers = CONTROLLERS): string[] {
  return [
    `--kubeconfig=${KUBECONFIG}`,
    `--controllers=${controllers.join()}`,
    '--secure-port=0',
    '--leader-elect=false',
    '--service-account-private-key-file=accounts.key',
    `--root-ca-file=${CERTIFICATE}`,
    '--kube-api-qps=200',
    '--kube-api-burst=400',
  ];
}
