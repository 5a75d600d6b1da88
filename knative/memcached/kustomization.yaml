# rendered.yaml is what this prints at the top of the checkout:
#   soloist render --watches-file examples/memcached/watches.yaml --image memcached-operator:0.1.0 --namespace memcached
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - playbook-rights.yaml
  - rendered.yaml
