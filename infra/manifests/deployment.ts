// What `soloist render` is asked for.
import type { GroupVersionKind, Watch } from '../../shared/watches/watch.js';
import type { Resource } from './resources.js';

export interface Deployment {
  /** The operator's name, as in its records. */
  name: string;
  namespace: string;
  image: string;
  watches: Watch[];
  /** Empty is all. */
  watchNamespaces: string[];
  /** An account that exists already. */
  serviceAccount?: string;
  env: Record<string, string>;
  envFrom: { kind: 'secret' | 'configmap'; name: string }[];
  resources: { requests: Record<string, string>; limits?: Record<string, string> };
  imagePullSecrets: string[];
  /** For the source and the functions alike. */
  runFlags: string[];
  broker: boolean;
  sourceReplicas: number;
  isolation: 'exclusive' | 'namespaces' | 'none';
  seccompProfile?: string;
  writableRoot: boolean;
  allowFrom: string[];
  resourceOf(kind: GroupVersionKind): Resource;
}

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels: Record<string, string> };
  [field: string]: unknown;
}
