import { execFile } from 'node:child_process';
import { dirname, join } from 'node:path';
import { UserError } from '../../shared/errors.js';

export type Kubectl = (args: string[], input?: string) => Promise<string>;

/** kubectl for one cluster. It resolves to stdout, and keeps its cache out of HOME. */
export function kubectlFor(
  { kubeconfig, path }: { kubeconfig: string; path: string },
  cache = join(dirname(kubeconfig), 'cache'),
): Kubectl {
  const options = {
    env: {
      ...process.env,
      PATH: path,
      KUBECONFIG: kubeconfig,
      KUBECACHEDIR: cache,
    },
    maxBuffer: 256 * 2 ** 20,
  };
  return (args, input) =>
    new Promise((resolve, reject) => {
      const child = execFile('kubectl', args, options, (error, stdout, stderr) => {
        if (error) reject(new UserError(`kubectl ${args.join(' ')}: ${stderr.trim() || error.message}`, 1));
        else resolve(stdout);
      });
      // If kubectl exits without reading, its own message is the one to report.
      child.stdin?.on('error', () => undefined).end(input);
    });
}
