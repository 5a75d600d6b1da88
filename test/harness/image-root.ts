// A root folder with the links of Soloist's image and this machine's programs, so that `folders` runs with no container.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, readlinkSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from 'shlex';
import { SHARED, SWITCH } from '../../functions/reconcile/isolation/image-links.js';
import { cacheDir } from '../../infra/local/cache.js';
import { ROOT } from './tools.js';

const LINKS = ['/tmp', '/var/tmp', '/opt'];

export interface Container {
  /** Needs root. */
  uid?: number;
  /** Folders of this machine, by the real path in the container at which each is mounted. */
  volumes?: Record<string, string>;
  readOnlyRoot?: boolean;
}

export class ImageRoot {
  readonly path: string;
  /** The container's /opt/ansible, from outside. */
  readonly home: string;
  readonly #binds: Record<string, string> = {};

  constructor(folder: string) {
    // One level down, since Landlock may allow `folder` as a neighbour of something hidden.
    const path = (this.path = join(folder, 'root'));
    this.home = this.shared('/opt/ansible');
    for (const folder of [this.home, this.shared('/tmp'), this.shared('/var/tmp'), join(path, SWITCH)])
      mkdirSync(folder, { recursive: true });
    for (const link of LINKS) symlinkSync(`${SWITCH}/view${link}`, join(path, link));
    symlinkSync('../shared', join(path, SWITCH, 'view'));
    chmodSync(join(path, SWITCH), 0o777);
    for (const folder of ['/tmp', '/var/tmp']) chmodSync(this.shared(folder), 0o1777);

    for (const entry of readdirSync('/', { withFileTypes: true })) {
      const name = `/${entry.name}`;
      if (name === '/var' || LINKS.includes(name)) continue;
      if (entry.isSymbolicLink()) symlinkSync(readlinkSync(name), join(path, name));
      else if (entry.isDirectory()) this.#binds[name] = name;
    }
    for (const needed of [cacheDir(), ROOT, process.execPath]) {
      const top = /^\/(?:var\/[^/]+|tmp|opt)\/[^/]+/.exec(needed)?.[0];
      if (top) this.#binds[LINKS.some((link) => top.startsWith(link)) ? SHARED + top : top] = top;
    }
  }

  /** One of the real folders behind the links, from outside. */
  shared(name: string): string {
    return join(this.path, SHARED, name);
  }

  /**
   * A command that runs its arguments in there with no capability, in /opt/ansible. After `chroot` the kernel refuses user
   * namespaces, as a Pod's seccomp profile does. The shell opens the descriptor, in place of the image's library.
   */
  through({ uid, volumes = {}, readOnlyRoot }: Container = {}): string[] {
    if (uid !== undefined) execFileSync('chown', ['-R', `${uid}:${uid}`, this.home]);
    const root = quote(this.path);
    // A volume at /tmp must not cover a checkout that lies there, so outer mounts come first.
    const mounts = Object.entries({ ...this.#binds, ...volumes })
      .sort(([a], [b]) => a.length - b.length)
      .map(
        ([point, source]) =>
          `mkdir -p ${root}${quote(point)}; mount --rbind ${quote(source)} ${root}${quote(point)}`,
      );
    const user = uid === undefined ? '' : `--reuid=${uid} --regid=${uid} --clear-groups`;
    const inside = `cd ${SHARED}/opt/ansible && exec 900<${SHARED} && exec "$@"`;
    const script = [
      `mount --bind ${root} ${root}`,
      ...mounts,
      ...(readOnlyRoot ? [`mount -o remount,bind,ro ${root}`] : []),
      // Landlock looks at the folders above a root too, so the root moves out from below those that it binds.
      `mount --rbind ${root} /tmp`,
      `exec unshare --root=/tmp setpriv ${user} --inh-caps=-all --ambient-caps=-all --bounding-set=-all bash -c ${quote(inside)} - "$@"`,
    ];
    const asRoot = process.getuid?.() === 0 ? [] : ['--map-current-user', '--keep-caps'];
    return ['unshare', ...asRoot, '--mount', 'sh', '-ec', script.join('\n'), '-'];
  }
}
