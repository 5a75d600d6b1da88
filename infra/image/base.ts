/** The base image of an operator: Debian, then Ansible and Node, then the last stage of infra/Containerfile. */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  ansibleEnvironment,
  BUNDLE,
  placeEnvironment,
  placeKubernetesCore,
  RUNTIME,
  type Core,
} from './conda.js';
import { debian } from './debian.js';
import { call, requireBuildMachine } from './programs.js';
import { digestOfFolder, inScratch, stored, type Stored } from './store.js';

export interface FoundationOptions {
  core?: Core;
  /** Fetches the packages again, for their updates. */
  refresh?: boolean;
}

/** The one that `soloist dev` uses. */
export const DEFAULT_CORE: Core = '2.20';

/** Debian, Ansible and Node: the layers that take minutes, and that no change to Soloist touches. */
export async function buildFoundation({
  core = DEFAULT_CORE,
  refresh = false,
}: FoundationOptions = {}): Promise<Stored> {
  requireBuildMachine();
  return withAnsibleAndNode(await debian(refresh), core);
}

/** `checkout` is the top of a checkout whose dist/ is built. */
export async function addSoloist(base: Stored, checkout: string): Promise<Stored> {
  const whole = await readFile(join(checkout, 'infra/Containerfile'), 'utf8');
  const containerfile = whole.slice(whole.lastIndexOf('\nFROM ') + 1);
  return inScratch(async (build) => {
    const folder = join(build, 'usr/local/lib/soloist');
    await call("fill Soloist's folder", ['sh', 'infra/image/assemble.sh', folder], checkout);
    return stored({
      sort: 'soloist',
      inputs: [base, containerfile, await digestOfFolder(folder)],
      prepare: (context) => ({ containerfile, context, images: { base }, folders: { build } }),
    });
  });
}

function withAnsibleAndNode(system: Stored, core: Core): Promise<Stored> {
  const ansible = ansibleEnvironment(core);
  const { prefix } = ansible;
  // The environment's bin/ comes last on PATH: it is there for what pip installs, and must not hide Debian's programs.
  // Python is pointed at Debian's certificates, so that `update-ca-certificates` reaches it.
  const containerfile = `
FROM system
COPY root /
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:${prefix}/bin
RUN cd ${prefix}/bin && ln -s "$PWD"/ansible* "$PWD"/pip "$PWD"/pip3 "$PWD"/python "$PWD"/python3 /usr/local/bin \\
 && ln -s ${prefix}/bin/python3 /usr/bin/python3 \\
 && ln -sf /etc/ssl/certs/ca-certificates.crt ${prefix}/ssl/cacert.pem \\
 && python3 -m compileall -q -j 0 -x '/(tests|ansible_test)/' ${prefix}/lib/python3.12 /usr/share/ansible
`;
  return stored({
    sort: 'ansible',
    inputs: [system, containerfile, ansible, RUNTIME, BUNDLE],
    async prepare(context) {
      console.error(
        `Fetching ansible-core ${core} and Node from conda-forge. They are kept for later builds.`,
      );
      const root = join(context, 'root');
      await placeEnvironment(ansible, root);
      await placeEnvironment(RUNTIME, root);
      await placeKubernetesCore(root, context);
      // conda's files are group-writable, and runs are in group 0: one could change Ansible for the next.
      await call('set the modes of files', ['chmod', '-R', 'u=rwX,go=rX', root]);
      return { containerfile, context, images: { system } };
    },
  });
}
