/** Images for tests: the base image of this checkout, and operators built on it from real Dockerfiles. */
import { join } from 'node:path';
import { addSoloist, buildFoundation } from '../../../infra/image/base.js';
import { debian } from '../../../infra/image/debian.js';
import { DEBIAN_PACKAGES } from '../../../infra/image/programs.js';
import { digestOfFolder, save, stored, type Stored } from '../../../infra/image/store.js';
import { scratchDir } from '../../../infra/local/cache.js';
import { CONTROL_PLANE, install } from '../../../infra/local/tools.js';
import { CLIENTS, ROOT } from '../../harness/tools.js';
import { provide } from './programs.js';

export interface Image {
  /** What a Pod's `image` says, once the archive is imported. */
  name: string;
  /** A file for `ctr images import`. It goes when this process ends. */
  archive: string;
  stored: Stored;
}

export interface OperatorImage {
  /** With a tag, such as `dev.local/memcached:1`. */
  name: string;
  /** The operator's folder. */
  context: string;
  /** The Dockerfile's text, in which `soloist` names the base image. By default it copies the folder to HOME. */
  dockerfile?: string;
  /** Adds kubectl, helm and ssh to the base. */
  clients?: boolean;
  /** Further images that the Dockerfile may name. */
  images?: Record<string, Stored>;
}

const PLAIN = 'FROM soloist\nCOPY --chown=1001:0 . ${HOME}/\n';

let base: Promise<Stored> | undefined;

/** What `npm run image` builds, from dist/ as it stands. */
export function baseImage(): Promise<Stored> {
  return (base ??= foundation().then((image) => addSoloist(image, ROOT)));
}

/** Builds an operator's image, unless the cache has it, and writes its archive. */
export async function buildImage(operator: OperatorImage): Promise<Image> {
  const image = await storeImage(operator);
  const archive = join((await scratchDir('images/archive-', 0o755)).path, 'image.tar');
  await save(image, operator.name, archive);
  return { name: operator.name, archive, stored: image };
}

/** Builds it with no archive. A `RUN` step that fails rejects, with its output. */
export async function storeImage({
  context,
  dockerfile = PLAIN,
  clients,
  images: others,
}: Omit<OperatorImage, 'name'>): Promise<Stored> {
  const images = { soloist: clients ? await withClients() : await baseImage(), ...others };
  return stored({
    sort: 'operator',
    inputs: [images, dockerfile, await digestOfFolder(context)],
    prepare: () => ({ containerfile: dockerfile, context, images }),
  });
}

/** Stands for a vendor's base: Debian's own Python and Ansible, with no Node and nothing of our layout. */
export async function vendorImage(): Promise<Stored> {
  await provide(DEBIAN_PACKAGES);
  const images = { debian: await debian() };
  const containerfile = `FROM debian\n${aptInstall('ansible-core python3-kubernetes')}\n`;
  return stored({
    sort: 'vendor',
    inputs: [images, containerfile],
    prepare: (context) => ({ containerfile, context, images }),
  });
}

function aptInstall(packages: string): string {
  return `RUN apt-get update && apt-get install -y --no-install-recommends ${packages} && apt-get clean && rm -r /var/lib/apt/lists/*`;
}

async function foundation(): Promise<Stored> {
  await provide(DEBIAN_PACKAGES);
  return buildFoundation();
}

/** The clients go below Soloist, so that a change to the checkout fetches nothing. */
async function withClients(): Promise<Stored> {
  const images = { foundation: await foundation() };
  const folders = {
    kubernetes: join(await install(CONTROL_PLANE), 'bin'),
    helm: join(await install(CLIENTS), 'bin'),
  };
  const containerfile = `
FROM foundation
${aptInstall('openssh-client')}
COPY --from=kubernetes kubectl /usr/local/bin/
COPY --from=helm helm /usr/local/bin/
`;
  const clients = await stored({
    sort: 'clients',
    inputs: [images, folders, containerfile],
    prepare: (context) => ({ containerfile, context, images, folders }),
  });
  return addSoloist(clients, ROOT);
}
