/** Settings of kubernetes.core and helm that would lead a client past the run's kubeconfig. */
const BYPASSES_PROXY =
  /^(K8S_AUTH_(HOST|CONTEXT|API_KEY|USERNAME|PASSWORD|CERT_FILE|KEY_FILE|SSL_CA_CERT|CA_CERT|PROXY.*|NO_PROXY)|HELM_KUBE(APISERVER|CONTEXT|TOKEN|CAFILE))$/;

/** The operator's environment, changed so that Kubernetes clients go straight to the run's proxy. */
export function playbookEnvironment(operator: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const env = Object.fromEntries(Object.entries(operator).filter(([name]) => !BYPASSES_PROXY.test(name)));
  if (Object.entries(env).some(([name, value]) => value && /^(https?|all)_proxy$/i.test(name))) {
    for (const name of ['NO_PROXY', 'no_proxy']) {
      const hosts = operator[name] ?? operator.NO_PROXY ?? operator.no_proxy;
      env[name] = hosts === '*' ? hosts : [hosts, '127.0.0.1'].filter(Boolean).join(',');
    }
  }
  return env;
}
