// Notices when one of an operator's files is saved.
import { existsSync, readFileSync } from 'node:fs';
import { basename, relative } from 'node:path';
import { watch, type FSWatcher } from 'chokidar';
import { messageOf } from '../../shared/errors.js';
import { textOf } from '../../shared/yaml/decode.js';

/** One save is often several writes, and a checkout is many files. */
const QUIET_MS = 80;

const FOREIGN_FOLDER = /^(?:\..+|node_modules|__pycache__|site-packages|conda-meta|molecule)$/;
const SCRATCH_FILE =
  /^(?:\.#.*|#.*#|4913|\.DS_Store)$|(?:~|\.sw[a-px]|-swp|\.(?:tmp|bak|orig|pyc|retry|log)|___jb_\w+)$/;
const ANSIBLE_FOLDER =
  /(?:^|\/)(?:roles|playbooks|tasks|templates|files|library|collections|module_utils|inventory|\w*vars|\w+_plugins)\//;

/** Whether a file in the operator's folder may change what a run does. Notes and the reports of tests do not. */
export function isInput(path: string, text: () => string): boolean {
  if (ANSIBLE_FOLDER.test(path)) return true;
  if (/\.json$/i.test(path)) return text().includes('CustomResourceDefinition');
  return /\.(?:ya?ml|j2|jinja2?|tpl|py|sh|cfg|ini)$/i.test(path) && !path.startsWith('config/samples/');
}

export class Saves {
  /** Whether each file was new at its first event. */
  private readonly pending = new Map<string, boolean>();
  private readonly named = new Set<string>();
  private readonly watcher: FSWatcher;
  private timer?: NodeJS.Timeout;
  private wake?: () => void;
  readonly ready: Promise<void>;

  constructor(
    private readonly folder: string,
    warn: (message: string) => void,
  ) {
    this.watcher = watch(folder, {
      ignoreInitial: true,
      ignorePermissionErrors: true,
      ignored: (path, stats) =>
        path !== folder &&
        !this.named.has(path) &&
        stats !== undefined &&
        (stats.isDirectory() ? FOREIGN_FOLDER : SCRATCH_FILE).test(basename(path)),
    });
    this.ready = new Promise((resolve) => this.watcher.once('ready', resolve));
    this.watcher.on('all', (event, path) => {
      if (!event.endsWith('Dir') && this.counts(path)) this.note(path, event === 'add');
    });
    let warned = false;
    this.watcher.on('error', (error) => {
      if (!warned)
        warn(`Some saves will go unnoticed: ${messageOf(error)}. CHOKIDAR_USEPOLLING=1 polls instead.`);
      warned = true;
    });
  }

  /** These files, and all that is in these folders, count wherever they are. */
  include(paths: string[]): void {
    const fresh = paths.filter((path) => !this.named.has(path) && !`${this.folder}/`.startsWith(`${path}/`));
    for (const path of fresh) this.named.add(path);
    this.watcher.add(fresh.filter((path) => /^\.|\/\./.test(relative(this.folder, path))));
  }

  /** Waits for the next save, and returns every file that was saved since the last call, relative to the folder. */
  async next(): Promise<string[]> {
    for (;;) {
      if (this.timer || this.pending.size === 0) await new Promise<void>((resolve) => (this.wake = resolve));
      // An editor's temporary file has come and gone by now.
      const saved = [...this.pending].filter(([path, isNew]) => !isNew || existsSync(path));
      this.pending.clear();
      if (saved.length > 0) return saved.map(([path]) => relative(this.folder, path));
    }
  }

  async close(): Promise<void> {
    clearTimeout(this.timer);
    await this.watcher.close();
  }

  private counts(path: string): boolean {
    if (this.named.has(path)) return true;
    if (SCRATCH_FILE.test(basename(path))) return false;
    if ([...this.named].some((root) => path.startsWith(`${root}/`))) return true;
    return isInput(relative(this.folder, path), () => {
      try {
        return textOf(readFileSync(path));
      } catch {
        return '';
      }
    });
  }

  private note(path: string, isNew: boolean): void {
    if (!this.pending.has(path)) this.pending.set(path, isNew);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.timer = undefined;
      this.wake?.();
    }, QUIET_MS);
  }
}
