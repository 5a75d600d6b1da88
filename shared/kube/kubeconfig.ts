// Finds the cluster and the credential. client-node's KubeConfig class imports every generated API model (70 MiB),
// so only its parsers and authenticators are imported here.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { newClusters, newContexts, newUsers } from '@kubernetes/client-node/dist/config_types.js';
import type { Cluster, User } from '@kubernetes/client-node/dist/config_types.js';
import { parse } from 'yaml';
import { z } from 'zod';
import { messageOf, UserError } from '../errors.js';

const POD_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface Access {
  cluster: Cluster;
  user: User & { tokenFile?: string };
  /** The pod's namespace, else the context's. */
  namespace?: string;
  /** Files and folders that hold the credential. */
  secretPaths: string[];
}

export interface AccessOptions {
  kubeconfig?: string;
  context?: string;
  env: NodeJS.ProcessEnv;
}

const named = z.array(z.looseObject({ name: z.string() })).nullish();
const fileSchema = z.object({
  'current-context': z.string().nullish(),
  clusters: named,
  contexts: named,
  users: named,
});
const tokenFileSchema = z.object({ user: z.object({ tokenFile: z.string() }) });

export function loadAccess({ kubeconfig, context, env }: AccessOptions): Access {
  const home = join(env.HOME ?? homedir(), '.kube', 'config');
  const given = kubeconfig ? [kubeconfig] : (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  const inPod = Boolean(env.KUBERNETES_SERVICE_HOST) && existsSync(join(POD_ACCOUNT, 'token'));
  if (given.length === 0 && inPod) return podAccess(env);

  const wanted = given.length > 0 ? given : [home];
  const files = wanted.map((file) => resolve(file)).filter((file) => existsSync(file));
  if (files.length === 0) {
    throw new UserError(
      `No kubeconfig at ${wanted.join(', ')}. Set KUBECONFIG or pass --kubeconfig; \`soloist dev\` starts a local cluster.`,
    );
  }
  const access = fileAccess(files, context);
  const others = [home, POD_ACCOUNT].filter((path) => existsSync(path));
  return { ...access, secretPaths: [...new Set([...access.secretPaths, ...others])] };
}

function podAccess(env: NodeJS.ProcessEnv): Access {
  const host = env.KUBERNETES_SERVICE_HOST ?? '';
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${env.KUBERNETES_SERVICE_PORT ?? 443}`;
  const namespaceFile = join(POD_ACCOUNT, 'namespace');
  return {
    cluster: { name: 'pod', server, caFile: join(POD_ACCOUNT, 'ca.crt'), skipTLSVerify: false },
    user: { name: 'pod', tokenFile: join(POD_ACCOUNT, 'token') },
    namespace: existsSync(namespaceFile) ? readFileSync(namespaceFile, 'utf8').trim() : undefined,
    secretPaths: [POD_ACCOUNT],
  };
}

/** As with kubectl, the first file to define a name wins. */
function fileAccess(files: string[], contextName: string | undefined): Access {
  const parts = files.map(readKubeconfig);
  const current = contextName ?? parts.find((part) => part.current)?.current;
  const context = parts.flatMap((part) => part.contexts).find(({ name }) => name === current);
  const cluster = parts.flatMap((part) => part.clusters).find(({ name }) => name === context?.cluster);
  if (!context || !cluster) {
    const problem = current ? `has no context "${current}" with a cluster` : 'has no current context';
    throw new UserError(`${files.join(', ')} ${problem}. \`kubectl config get-contexts\` lists the choices.`);
  }
  const user: Access['user'] = parts
    .flatMap((part) => part.users)
    .find(({ name }) => name === context.user) ?? {
    name: 'anonymous',
  };
  const secretPaths = [...files, user.keyFile, user.tokenFile].filter((path) => typeof path === 'string');
  return { cluster, user, namespace: context.namespace, secretPaths };
}

function readKubeconfig(file: string) {
  const beside = (path: string | undefined): string | undefined =>
    path ? resolve(dirname(file), path) : undefined;
  try {
    // A pretty error quotes the offending line, which may be the token's.
    const raw = fileSchema.parse(parse(readFileSync(file, 'utf8'), { prettyErrors: false }) ?? {});
    return {
      current: raw['current-context'],
      contexts: newContexts(raw.contexts),
      clusters: newClusters(raw.clusters).map((cluster) => ({ ...cluster, caFile: beside(cluster.caFile) })),
      users: newUsers(raw.users).map((user, index) => ({
        ...user,
        certFile: beside(user.certFile),
        keyFile: beside(user.keyFile),
        tokenFile: beside(tokenFileSchema.safeParse(raw.users?.[index]).data?.user.tokenFile),
      })),
    };
  } catch (error) {
    const why = error instanceof z.ZodError ? 'it has the wrong shape' : messageOf(error);
    throw new UserError(
      `Cannot read ${file} as a kubeconfig: ${why}. Check it with \`kubectl config view\`.`,
    );
  }
}
