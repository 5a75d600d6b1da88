/** Images for tests: the base image of this checkout, and operators built on it from real Dockerfiles. */
import { join } from 'node:path';
import { buildBase } from '../../../infra/image/base.js';
import { digestOfFolder, save, stored, type Stored } from '../../../infra/image/store.js';
import { scratchDir } from '../../../infra/local/cache.js';
import { CONTROL_PLANE, install } from '../../../infra/local/tools.js';
import { ROOT } from '../../harness/tools.js';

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
const HELM = { name: 'clients', packages: ['kubernetes-helm=3.19.0', 'kustomize=5.8.1'] };

let base: Promise<Stored> | undefined;

/** What `npm run image` builds, from dist/ as it stands. */
export function baseImage(): Promise<Stored> {
  return (base ??= buildBase({ checkout: ROOT }));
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

async function withClients(): Promise<Stored> {
  const images = { soloist: await baseImage() };
  const folders = {
    kubernetes: join(await install(CONTROL_PLANE), 'bin'),
    helm: join(await install(HELM), 'bin'),
  };
  const containerfile = `
FROM soloist
USER root
RUN apt-get update && apt-get install -y --no-install-recommends openssh-client && rm -r /var/lib/apt/lists/*
COPY --from=kubernetes kubectl /usr/local/bin/
COPY --from=helm helm /usr/local/bin/
USER 1001
`;
  return stored({
    sort: 'clients',
    inputs: [images, folders, containerfile],
    prepare: (context) => ({ containerfile, context, images, folders }),
  });
}
